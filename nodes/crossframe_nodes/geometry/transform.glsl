// `back` takes a step in the output to one in the input. With no samples the picture has shrunk to nothing.
uniform mat2 back;
uniform vec2 from_pivot, to_pivot;
uniform ivec2 samples;

vec2 locate(vec2 at) { return clamp(back * (at - to_pivot) + from_pivot, -1e9, 1e9); }
ivec2 wrapped(ivec2 p) { return ivec2(at_edge(p.x, source_size.x), at_edge(p.y, source_size.y)); }

// A neighbour of no weight is left out, so that its NaN or infinity does not spread.
vec4 between(vec4 a, vec4 b, float f) { return f == 0.0 ? a : a * (1.0 - f) + b * f; }
vec4 row(ivec2 p, float f) {
    return between(source_premultiplied(wrapped(p)), source_premultiplied(wrapped(p + ivec2(1, 0))), f);
}
vec4 bilinear(vec2 at) {
    vec2 corner = floor(at - 0.5), f = at - 0.5 - corner;
    return between(row(ivec2(corner), f.x), row(ivec2(corner) + ivec2(0, 1), f.x), f.y);
}

vec4 effect(ivec2 p) {
    if (samples.x == 0) return vec4(0.0);
#if NEAREST
    // The nudge makes every driver choose the same pixel on a boundary.
    return source_stored(wrapped(ivec2(floor(locate(vec2(p) + 0.5) + 1.0 / 512.0))));
#else
    vec4 sum = vec4(0.0);
    for (int y = 0; y < samples.y; y++) {
        for (int x = 0; x < samples.x; x++) sum += bilinear(locate(vec2(p) + (vec2(x, y) + 0.5) / vec2(samples)));
    }
    return from_premultiplied(sum / float(samples.x * samples.y));
#endif
}
