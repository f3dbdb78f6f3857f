// `distance`, exactly: first to the nearest target in each column, and then along each row.
// blockIdx.z is the side that is measured. Side 0 measures to the shape, or if `inverted` to what is not of it, and
// side 1 the other way.
#include "pixels.cuh"

constexpr int THREADS = 256;
constexpr int NONE = 1 << 30;  // more than any squared distance in a frame

// Bit k of marks[band][x] says whether pixel (x, 32 * band + k) is of the shape.
extern "C" __global__ void mark(
    const Source* __restrict__ source, unsigned* marks, int width, int height, int by_alpha, float threshold
) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    if (x >= width) return;
    unsigned bits = 0;
#pragma unroll 16
    for (int k = 0; k < 32; k++) {
        Value value = decode(source[clamped(x, 32 * blockIdx.y + k, width, height)], PREMULTIPLIED);
        bits |= (unsigned)((by_alpha ? value[ALPHA] : luma(value)) > threshold) << k;
    }
    marks[blockIdx.y * width + x] = bits;
}

// The squared distance of each pixel from the nearest target in its column. Rows of `marks` below the frame repeat
// the last one, so they are never the nearest.
extern "C" __global__ void columns(
    const unsigned* __restrict__ marks, int* squares, int width, int height, int inverted
) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, band = blockIdx.y, top = 32 * band;
    if (x >= width) return;
    unsigned flip = inverted != blockIdx.z ? ~0u : 0u;
    constexpr int FAR = 1 << 15;
    int above = -FAR, below = 2 * FAR;
#pragma unroll 8
    for (int other = 0; other < gridDim.y; other++) {
        unsigned bits = marks[other * width + x] ^ flip;
        if (bits && other < band) above = 32 * other + 31 - __clz(bits);
        if (bits && other > band) below = min(below, 32 * other + __ffs(bits) - 1);
    }
    unsigned bits = marks[band * width + x] ^ flip;
    for (int k = 0, y = top; k < 32 && y < height; k++, y++) {
        if (bits >> k & 1) above = y;
        int away = min(min(y - above, bits >> k ? __ffs(bits >> k) - 1 : below - y), FAR);
        squares[((size_t)blockIdx.z * height + y) * width + x] = away * away;
    }
}

// A block takes a row. The column of the nearest target never moves left as the pixel moves right. So that column is
// searched for in full only for every 32nd pixel, and the pixels between two of those search between their columns.
extern "C" __global__ __launch_bounds__(THREADS) void rows(
    const int* __restrict__ squares, Target* target, int width, int height, float diagonal, float unit
) {
    __shared__ int nearest[MAX_SIDE / 32 + 1];
    const int* row = squares + ((size_t)blockIdx.z * height + blockIdx.x) * width;
    int lane = threadIdx.x % 32, stretches = (width + 31) / 32;
    for (int stretch = threadIdx.x / 32; stretch <= stretches; stretch += THREADS / 32) {
        int x = min(32 * stretch, width - 1), reach = sqrtf(row[x]) + 1, last = min(x + reach, width - 1);
        uint64 best = ~0ull;
#pragma unroll 4
        for (int column = max(x - reach, 0) + lane; column <= last; column += 32)
            best = min(best, (uint64)(row[column] + (x - column) * (x - column)) << 32 | column);
        UNROLLED(step, 5) best = min(best, __shfl_xor_sync(~0u, best, 1 << step));
        nearest[stretch] = (unsigned)best;
    }
    __syncthreads();
    for (int x = threadIdx.x; x < width; x += THREADS) {
        int best = NONE, last = nearest[x / 32 + 1];
#pragma unroll 4
        for (int column = nearest[x / 32]; column <= last; column++)
            best = min(best, row[column] + (x - column) * (x - column));
        // With two sides, each pixel is a target of one of them, and gets its distance from the other.
        if (best == 0 && gridDim.z == 2) continue;
        float distance = (best == NONE ? diagonal : sqrtf(best)) / unit;
        target[blockIdx.x * width + x] = encode(Pixel<float, 1>{blockIdx.z ? -distance : distance});
    }
}
