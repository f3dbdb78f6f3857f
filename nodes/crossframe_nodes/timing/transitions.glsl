// The built-in transitions, from `before` to `after`. The picture moves along `way`, with y going down.
uniform float progress;
uniform ivec2 way;

vec4 effect(ivec2 p) {
    if (progress == 0.0) return before_stored(p);
#if defined(FADE)
    return from_premultiplied(mix(before_premultiplied(p), after_premultiplied(p), progress));
#elif defined(FADE_THROUGH_BLACK)
    vec4 shown = progress < 0.5 ? before_premultiplied(p) : after_premultiplied(p);
    return from_premultiplied(mix(vec4(0.0, 0.0, 0.0, 1.0), shown, abs(2.0 * progress - 1.0)));
#else
    ivec2 q = p - way * ivec2(floor(progress * vec2(CF_SIZE) + 0.5));
#if defined(WIPE)
    return inside(q, CF_SIZE) ? before_stored(p) : after_stored(p);
#else
    return inside(q, CF_SIZE) ? before_stored(q) : after_stored(q + way * CF_SIZE);
#endif
#endif
}
