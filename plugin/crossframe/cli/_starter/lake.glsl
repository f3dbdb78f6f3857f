uniform float shore = 0.34;  // [0, 0.5] The water's height, as a share of the picture's.
uniform float waves = 0.02;  // [0, 0.1] How far the reflection sways.

void mainImage(out vec4 colour, vec2 pixel) {
    vec2 uv = pixel / iResolution.xy;  // from (0, 0) at the bottom left to (1, 1)
    float depth = shore - uv.y;
    vec4 tint = vec4(1.0);
    if (depth > 0.0) {  // under the shore, look at the mirrored point
        uv.x += waves * depth * sin(25.0 / (depth + 0.15) + 4.0 * iTime);
        uv.y = shore + 1.5 * depth;
        tint.rgb = vec3(0.7, 0.8, 0.9);
    }
    colour = tint * texture(iChannel0, uv);
}
