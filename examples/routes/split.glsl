// The first input on the left, the second on the right.
void mainImage(out vec4 colour, vec2 pixel) {
    colour = pixel.x < 0.5 * iResolution.x ? texelFetch(iChannel0, ivec2(pixel), 0) : texelFetch(iChannel1, ivec2(pixel), 0);
}
