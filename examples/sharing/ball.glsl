// A ball that circles the centre once in two seconds, anticlockwise from the right.
void mainImage(out vec4 colour, vec2 position) {
    float angle = 3.14159265 * iTime;
    vec2 centre = 0.5 * iResolution.xy + iResolution.y / 3.0 * vec2(cos(angle), sin(angle));
    float inside = 1.0 - smoothstep(14.0, 17.0, distance(position, centre));
    colour = vec4(mix(vec3(0.0, 0.12, 0.25), vec3(1.0, 0.7, 0.2), inside), 1.0);
}
