uniform float amount = 0.01;  // [0, 0.05] How far the picture moves, as a share of its width.
uniform float waves = 12.0;   // [1, 60] How many waves fit down the picture.

void mainImage(out vec4 colour, vec2 pixel) {
    vec2 uv = pixel / iResolution.xy;
    uv.x += amount * sin(waves * uv.y + 3.0 * iTime);
    colour = texture(iChannel0, uv);
}
