uniform float amount, threshold;

vec4 effect(ivec2 p) {
#if AXIS == 0
    return gaussian(p);
#else
    vec4 soft = gaussian(p), c = original_straight(p);
    if (STRAIGHT || PREMULTIPLIED) soft = unpremultiply(soft);
    vec4 detail = c - soft;
    detail = sign(detail) * max(abs(detail) - threshold, 0.0);
    if (STRAIGHT || PREMULTIPLIED) detail = c.a > 0.0 ? vec4(detail.rgb, 0.0) : vec4(0.0);
    return from_straight(c + amount * detail);
#endif
}
