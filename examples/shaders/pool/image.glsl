vec3 tiles(vec2 p) {
    vec3 dice = hash(ivec2(floor(p)) + 64);
    vec3 glaze = mix(vec3(0.02, 0.36, 0.58), vec3(0.16, 0.72, 0.76), dice.x);
    if (dice.y > 0.94) glaze = vec3(0.92, 0.72, 0.38);
    vec2 edge = abs(fract(p) - 0.5);
    return mix(glaze, vec3(0.62, 0.82, 0.84), smoothstep(0.42, 0.47, max(edge.x, edge.y)));
}

void mainImage(out vec4 fragColor, in vec2 fragCoord) {
    vec2 slope = vec2(WATER(1, 0).x - WATER(-1, 0).x, WATER(0, 1).x - WATER(0, -1).x);
    vec2 uv = (fragCoord + 7.0 * slope) / iResolution.y;
    vec3 colour = tiles(mat2(0.96, 0.28, -0.28, 0.96) * uv * 7.0);
    colour *= 1.0 - 1.4 * BEND.x;  // a crest gathers the light
    colour *= 1.1 - 0.5 * length(fragCoord / iResolution.xy - vec2(0.35, 0.7));
    colour += 0.7 * smoothstep(0.1, 0.7, dot(slope, vec2(0.6, -0.8)));
    fragColor.rgb = colour;
}
