vec4 effect(ivec2 p) {
    if (UNCHANGED) return source_stored(p);
    vec4 c = source_straight(p);
    return from_straight(vec4(transform(c.rgb), c.a));
}
