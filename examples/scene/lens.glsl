// iChannel0 is linear colour, and iChannel1 the depth that goes with it.
uniform float focus;     // the depth that is sharp
uniform float aperture;  // blur, as a share of the picture's height, for each unit of difference in 1 / depth

const int SAMPLES = 64;
const float WIDEST = 0.022;  // of the picture's height

// 1 / depth. The background has depth 0, and is infinitely far away.
float nearness(ivec2 pixel) {
    float depth = texelFetch(iChannel1, pixel, 0).r;
    return depth > 0.0 ? 1.0 / depth : 0.0;
}

// The radius in pixels of the disc that a point spreads into.
float spread(float near) {
    return min(aperture * abs(near - 1.0 / focus), WIDEST) * iResolution.y;
}

void mainImage(out vec4 colour, vec2 at) {
    float own = nearness(ivec2(at));
    vec4 sum = texelFetch(iChannel0, ivec2(at), 0);
    for (int count = 1; count < SAMPLES; count++) {
        // A spiral over the widest disc. A neighbour counts if its own disc reaches this pixel.
        float radius = WIDEST * iResolution.y * sqrt(float(count) / float(SAMPLES));
        float angle = radians(mod(float(count) * 137.508, 360.0));
        vec2 there = clamp(at + radius * vec2(cos(angle), sin(angle)), vec2(0.5), iResolution.xy - 0.5);
        float near = nearness(ivec2(there));
        float reach = near < own ? min(spread(near), spread(own)) : spread(near);  // what is behind cannot cover it
        sum += mix(sum / float(count), texture(iChannel0, there / iResolution.xy), smoothstep(-0.5, 0.5, reach - radius));
    }
    colour = sum / float(SAMPLES);
}
