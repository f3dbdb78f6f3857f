uniform float amount, threshold;

vec4 finish(ivec2 p, vec4 soft) {
    vec4 c = source_stored(p);
    if (SOURCE_PREMULTIPLIED) c = unpremultiply(c);
    if (STRAIGHT || PREMULTIPLIED) soft = unpremultiply(soft);
    vec4 detail = c - soft;
    detail = sign(detail) * max(abs(detail) - threshold, 0.0);
    if (STRAIGHT || PREMULTIPLIED) detail = c.a > 0.0 ? vec4(detail.rgb, 0.0) : vec4(0.0);
    c += amount * detail;
    return PREMULTIPLIED ? vec4(c.rgb * c.a, c.a) : c;
}
