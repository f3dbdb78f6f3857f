// The two ends of `bloom`: what glows, and how the glow is added.
#include "pixels.cuh"

__device__ float above(Value value, int c, float threshold) {
    return finite_or_zero(fmaxf(value[c] - threshold * (HAS_ALPHA ? value[ALPHA] : 1.0f), 0.0f));
}

// `glow_of` gives the convolved highlights of a colour. Less than 1e-6 is dropped, as the FFT's haze has to be.
template <class Glow> __device__ Target lit(Source pixel, float strength, Glow glow_of) {
    Value value = decode(pixel, PREMULTIPLIED);
    float brightest = 0;
    UNROLLED(c, COLOURS) if (float glow = glow_of(c) * strength; glow > 1e-6f) {
        value[c] += glow;
        brightest = fmaxf(brightest, glow);
    }
    if (HAS_ALPHA) value[ALPHA] += (1 - value[ALPHA]) * fminf(brightest, 1.0f);
    return encode(value, PREMULTIPLIED);
}
