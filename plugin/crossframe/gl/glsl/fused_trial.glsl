// Whether each of two ways of reading back gives the level that it is handed, and 0 for NaN.
vec4 cf_pixel(vec2 at) {
    vec4 level = texelFetch(levels, ivec2(at), 0);
    vec4 c = mix(level, cf_opaque(uintBitsToFloat(uvec4(0x7FC00000u))), equal(level, vec4(0.0)));
    return vec4(cf_opaque($first) == level, cf_opaque($second) == level, 0, 0);
}
