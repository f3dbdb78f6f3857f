// Ripples from two points meet.
void mainImage(out vec4 colour, vec2 pixel) {
    vec2 at = (pixel - 0.5 * iResolution.xy) / iResolution.y, source = vec2(0.45, 0.15);
    float wave = sin(24.0 * distance(at, source) - 6.2832 * iTime) + sin(24.0 * distance(at, -source) - 6.2832 * iTime);
    colour = vec4(0.5 + 0.45 * cos(0.9 * wave + 1.5 * at.x + vec3(0.0, 1.2, 2.2)), 1.0);
}
