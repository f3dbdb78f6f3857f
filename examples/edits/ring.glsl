buffer bands { float level[32]; };
uniform float drum;

void mainImage(out vec4 colour, vec2 pixel) {
    vec2 p = (2.0 * pixel - iResolution.xy) / iResolution.y;
    float soft = 2.0 / iResolution.y, radius = length(p), disc = 0.24 + 0.3 * drum;

    // The low bands are at the bottom, and the two sides mirror each other.
    float place = min(atan(abs(p.x), -p.y) / 3.14159265, 0.9999) * 32.0;
    float decibels = 20.0 * log(max(level[int(place)], 1e-6)) / log(10.0);
    float height = 0.03 + 0.5 * clamp((decibels + 58.0) / 50.0, 0.0, 1.0);
    vec2 bar = vec2((fract(place) - 0.5) * radius * 3.14159265 / 32.0, radius - disc - 0.07);
    float edge = length(vec2(bar.x, bar.y - clamp(bar.y, 0.0, height))) - 0.011;

    vec3 tint = 0.6 + 0.4 * cos(place * 0.11 + iTime * 0.4 + vec3(0.0, 2.1, 4.2));
    vec3 light = vec3(0.03, 0.03, 0.08) + vec3(0.9, 0.25, 0.4) * drum * exp(-2.2 * radius);
    light = mix(light, tint, 1.0 - smoothstep(-soft, soft, edge));
    vec3 glow = mix(vec3(1.0, 0.85, 0.6), vec3(1.0, 0.4, 0.4), radius / disc);
    light = mix(light, glow, 1.0 - smoothstep(-soft, soft, radius - disc));
    colour = vec4(light, 1.0);
}
