uniform vec4 colors[32];
uniform float stops[32];
uniform int count;
uniform vec2 start, end;

vec4 weighted(int i) { return STRAIGHT ? premultiply(colors[i]) : colors[i]; }

vec4 effect(ivec2 p) {
    vec2 here = vec2(p) + 0.5 - start, span = end - start;
#ifdef SHAPE_RADIAL
    float t = length(here) / max(length(span), 1e-6);
#else
    float t = dot(here, span) / max(dot(span, span), 1e-12);
#endif
    vec4 c = weighted(0);
    for (int i = 1; i < count; i++) {
        if (t > stops[i - 1]) c = mix(c, weighted(i), min((t - stops[i - 1]) / max(stops[i] - stops[i - 1], 1e-12), 1.0));
    }
    return from_premultiplied(c);
}
