// The Gaussian tap by tap, for RUN neighbours at once, so that each pixel that is read serves them all.

// For each axis: the weight at a distance d is peak * exp2(falloff * d * d), as far as `reach`.
uniform ivec2 reach;
uniform vec2 peak, falloff;

// Defined by the pass: the pixel that a tap reads.
vec4 tap(int axis, int along, int line);

vec4 sums[RUN];
// The pixels under the current tap, in a ring.
vec4 window[RUN];

void add_tap(int axis, int start, int line, int first, int k) {
    window[(k + RUN - 1) % RUN] = tap(axis, start + first + k + RUN - 1, line);
    float away = float(first) + float(k), weight = exp2(falloff[axis] * away * away);
    EACH(i, sums[i] = fma(vec4(weight), window[(k + i) % RUN], sums[i]))
}

// Fills `sums` with the blurred pixels from `start` on.
void convolve(int axis, int start, int line) {
    int first = -reach[axis];
    EACH(i, sums[i] = vec4(0.0))
    EACH(i, if (i < RUN - 1) window[i] = tap(axis, start + first + i, line))
    for (; first + RUN - 1 <= reach[axis]; first += RUN) EACH(k, add_tap(axis, start, line, first, k))
    EACH(k, if (k < RUN - 1 && first + k <= reach[axis]) add_tap(axis, start, line, first, k))
    EACH(i, sums[i] *= peak[axis])
}
