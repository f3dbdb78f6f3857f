// Each ink has a screen at its own angle, whose dots grow with the amount of that ink.
uniform float pitch;  // pixels from one dot to the next
uniform vec3 paper;

void mainImage(out vec4 colour, vec2 pixel) {
    vec4 seen = texelFetch(iChannel0, ivec2(pixel), 0);
    vec3 angles = radians(vec3(15.0, 75.0, 0.0));
    vec3 across = (cos(angles) * pixel.x + sin(angles) * pixel.y) / pitch;
    vec3 along = (cos(angles) * pixel.y - sin(angles) * pixel.x) / pitch;
    vec3 screen = 0.5 + 0.25 * (cos(6.2831853 * across) + cos(6.2831853 * along));
    float edge = 1.0 / pitch;
    vec3 bare = smoothstep(-edge, edge, mix(vec3(-edge), vec3(1.0 + edge), seen.rgb) - screen);
    colour = vec4(paper * bare, seen.a);
}
