// Colours that slip sideways, scan lines, and a band of bad tracking that rolls up the picture.
uniform float wear;

void mainImage(out vec4 colour, vec2 pixel) {
    vec2 place = pixel / iResolution.xy;
    float band = smoothstep(0.05, 0.0, abs(place.y - fract(0.2 + 0.15 * iTime)));
    float jitter = fract(437.5 * sin(floor(pixel.y) * 12.9 + iTime * 78.2)) - 0.5;
    place.x += wear * jitter * (0.003 + 0.08 * band);
    vec2 slip = vec2(0.008 * wear, 0.0);
    vec3 seen = vec3(texture(iChannel0, place + slip).r, texture(iChannel0, place).g, texture(iChannel0, place - slip).b);
    colour = vec4(seen * (1.0 - 0.3 * wear * mod(floor(pixel.y), 2.0)) + wear * band * jitter, 1.0);
}
