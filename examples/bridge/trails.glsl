// Keeps the brighter of this frame and a faded copy of the last result.
void mainImage(out vec4 colour, vec2 place) {
    colour = max(texelFetch(iChannel0, ivec2(place), 0), 0.85 * texelFetch(iChannel1, ivec2(place), 0));
}
