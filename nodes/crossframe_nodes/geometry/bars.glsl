// The picture, which `scaled` gives, between bars of the thumbnail `backdrop` with `color` over it.
vec4 effect(ivec2 p) {
    if (inside(p - to_corner, to_size)) return scaled(p);
    vec2 at = clamp((vec2(p) + 0.5) * vec2(backdrop_size) / vec2(CF_SIZE) - 0.5, vec2(0.0), vec2(backdrop_size - 1));
    ivec2 a = ivec2(at), b = min(a + 1, backdrop_size - 1);
    vec2 f = at - vec2(a);
    vec4 above = mix(backdrop_stored(a), backdrop_stored(ivec2(b.x, a.y)), f.x);
    vec4 below = mix(backdrop_stored(ivec2(a.x, b.y)), backdrop_stored(b), f.x);
    vec4 tint = premultiply(painted(color));
    return from_premultiplied(tint + (1.0 - tint.a) * mix(above, below, f.y));
}
