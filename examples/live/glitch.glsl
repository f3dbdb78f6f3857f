uniform float amount;

// Integers alone, so that every driver tears the same rows.
float chance(int a, int b) {
    uint n = uint(a) * 747796405u + uint(b) * 2891336453u + 1u;
    n = (n ^ n >> 15) * 277803737u;
    return float((n ^ n >> 13) & 1023u) / 1023.0;
}

vec4 shifted(vec2 pixel, float by) {
    int width = int(iResolution.x);
    return texelFetch(iChannel0, ivec2((int(pixel.x) + width + int(by * iResolution.x)) % width, pixel.y), 0);
}

void mainImage(out vec4 colour, vec2 pixel) {
    int band = int(pixel.y * 18.0 / iResolution.y), moment = int(iTime * 8.0);
    float tear = chance(band, moment) < 0.6 * amount ? (chance(band + 99, moment) - 0.5) * 0.25 * amount : 0.0;
    float split = 0.016 * amount;
    colour = vec4(shifted(pixel, tear + split).r, shifted(pixel, tear).g, shifted(pixel, tear - split).b, 1.0);
}
