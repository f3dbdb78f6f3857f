uniform float scale = 6.0;                // [1, 20] How many waves fit across the picture.
uniform float speed = 1.0;                // [0, 4] How fast they move.
uniform vec3 tint = vec3(1.0, 0.9, 0.8);  // The colour of the light.

void mainImage(out vec4 colour, vec2 pixel) {
    vec2 at = scale * (pixel - iMouse.xy) / iResolution.x;
    float time = speed * iTime;
    for (float fold = 1.0; fold < 5.0; fold++)
        at += 0.6 / fold * sin(fold * at.yx + time + fold);
    vec3 bands = 0.5 + 0.5 * cos(at.x + at.y + vec3(0.0, 1.0, 2.0));
    colour = vec4(tint * bands, 1.0);
}
