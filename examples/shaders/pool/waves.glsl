// One step of the wave equation. A drop falls every twelfth frame, and wherever the mouse is pressed.
float drop(vec2 offset) {
    float r = length(offset);
    return cos(r * 0.6) * exp(-r * r / 120.0);
}

void mainImage(out vec4 fragColor, in vec2 fragCoord) {
    vec2 water = WATER(0, 0).xy;
    water.y = (water.y + 0.45 * BEND.x) * 0.992;
    water.x += water.y;
    if (iFrame % 12 == 0) water.x += 2.0 * drop(fragCoord - hash(ivec2(iFrame, 11)).xy * iResolution.xy);
    if (iMouse.z > 0.0) water.x += 0.3 * drop(fragCoord - iMouse.xy);
    fragColor.xy = water;
}
