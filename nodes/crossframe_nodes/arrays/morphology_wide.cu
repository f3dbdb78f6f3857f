// One step of `morphology` with a large radius. `rows` and `columns` find the extreme of a small square round every
// pixel, and `cover` makes the shape of such squares. It GROWS or shrinks, and passes over NaN.
#include "pixels.cuh"

#define THIS_PIXEL \
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y; \
    if (x >= width || y >= height) return

// The extreme of `read(0)` to `read(count - 1)`.
template <class Read> __device__ Value extreme(int count, Read read) {
    Value found = read(0);
#pragma unroll 4
    for (int i = 1; i < count; i++) {
        Value value = read(i);
        UNROLLED(c, CHANNELS) found[c] = GROWS ? fmaxf(found[c], value[c]) : fminf(found[c], value[c]);
    }
    return found;
}

extern "C" __global__ void rows(const Source* source, Value* lines, int width, int height, int half) {
    THIS_PIXEL;
    lines[y * width + x] = extreme(2 * half + 1, [&](int i) {
        return decode(source[clamped(x + i - half, y, width, height)], PREMULTIPLIED);
    });
}

extern "C" __global__ void columns(const Value* lines, Value* squares, int width, int height, int half) {
    THIS_PIXEL;
    squares[y * width + x] = extreme(2 * half + 1, [&](int i) {
        return lines[clamped(x, y + i - half, width, height)];
    });
}

// No square fits into the four outermost pixels of a disk, so those come from the source.
extern "C" __global__ void cover(
    const Source* source, const Value* squares, Target* target, int width, int height,
    const int2* centres, int count, int radius
) {
    THIS_PIXEL;
    Value found[] = {
        extreme(count, [&](int i) { return squares[clamped(x + centres[i].x, y + centres[i].y, width, height)]; }),
        extreme(4, [&](int i) {
            int away = i % 2 ? radius : -radius;
            return decode(source[clamped(x + (i < 2) * away, y + (i >= 2) * away, width, height)], PREMULTIPLIED);
        }),
    };
    target[y * width + x] = encode(extreme(2, [&](int i) { return found[i]; }), PREMULTIPLIED);
}
