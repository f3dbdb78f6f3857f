// A part in the sequence's format and colours. With SCALES, `scaled` gives it at the sequence's size.
vec4 effect(ivec2 p) {
#if SCALES
    vec4 c = scaled(p);
    if (!CONVERTS) return c;
    c = PREMULTIPLIED ? unpremultiply(c) : c;
#else
    if (!CONVERTS && SAME_ALPHA) return source_stored(p);
    vec4 c = source_straight(p);
#endif
    return from_straight(vec4(matched(c.rgb), c.a));
}
