// `bloom`, before and after a convolution by FFT. `target` may be `source`.
#include "bloom.cuh"

// `planes` is (COLOURS, rows, pitch), and the frame is its top left part.
extern "C" __global__ void highlights(
    const Source* source, int pixels, int width, float* planes, int rows, int pitch, float threshold
) {
    for_each_pixel(source, pixels, [&](int i, Source pixel) {
        Value value = decode(pixel, PREMULTIPLIED);
        UNROLLED(c, COLOURS) planes[((size_t)c * rows + i / width) * pitch + i % width] = above(value, c, threshold);
    });
}

extern "C" __global__ void add_glow(
    const Source* source, Target* target, int pixels, int width,
    const float* __restrict__ planes, int rows, int pitch, float strength
) {
    for_each_pixel(source, pixels, [&](int i, Source pixel) {
        auto glow_of = [&](int c) { return planes[((size_t)c * rows + i / width) * pitch + i % width]; };
        target[i] = lit(pixel, strength, glow_of);
    });
}
