// From scene light to a display: a vignette, a film-like shoulder that burns out to white, and sRGB encoding.
void mainImage(out vec4 colour, vec2 pixel) {
    vec2 off_centre = pixel / iResolution.xy - 0.5;
    vec3 light = max(texelFetch(iChannel0, ivec2(pixel), 0).rgb, 0.0) * (1.5 - 1.6 * dot(off_centre, off_centre));
    vec3 shown = 1.0 - exp(-mix(light, vec3(dot(light, vec3(1.0 / 3.0))), 0.08));
    colour = vec4(mix(12.92 * shown, 1.055 * pow(shown, vec3(1.0 / 2.4)) - 0.055, step(0.0031308, shown)), 1.0);
}
