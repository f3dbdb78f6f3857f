// `bloom`, by direct convolution. A tile of the result is a sum of products: of the tiles in its line, each with a
// tile of weights. Such a product comes out transposed, so the same code goes along the rows and down the columns.
// A block is (32, WARPS). `target` may be `source`.
#include "bloom.cuh"
#include "tiles.cuh"

constexpr int GAUSSIANS = 3;
typedef Tile Weights[GAUSSIANS][32];  // for one distance between two tiles
typedef Tile Colours[COLOURS][32];

__device__ int tiles_in(int pixels) { return (pixels + SIDE - 1) / SIDE; }

// Each Gaussian has a row of `taps`, from -reach to reach. The grid is (distances, GAUSSIANS), of one warp each.
extern "C" __global__ void spread(const float* taps, int reach, Weights* weights) {
    int distance = (int)blockIdx.x - (int)gridDim.x / 2;
    weights[blockIdx.x][blockIdx.y][threadIdx.x] = make_tile([&](int i) {
        int offset = SIDE * distance + column_of(i) - row_of(i);
        return abs(offset) <= reach ? taps[blockIdx.y * (2 * reach + 1) + reach + offset] : 0.0f;
    });
}

// `bright` gets the tiles row by row.
extern "C" __global__ void highlights(
    const Source* __restrict__ source, Colours* __restrict__ bright, int width, int height, float threshold
) {
    int at = blockIdx.x * WARPS + threadIdx.y;
    if (at >= tiles_in(width)) return;
    Value values[HELD];
    UNROLLED(i, HELD) {
        int x = at * SIDE + column_of(i), y = blockIdx.y * SIDE + row_of(i);
        values[i] = decode(x < width && y < height ? source[y * width + x] : Source{}, PREMULTIPLIED);
    }
    UNROLLED(c, COLOURS) bright[blockIdx.y * tiles_in(width) + at][c][threadIdx.x] =
        make_tile([&](int i) { return above(values[i], c, threshold); });
}

// Convolve a line of `count` tiles with Gaussian g, which reaches this many tiles to each side, and add RUN tiles
// of the result, from `first` on, to `sums`. `weights` points at those for a distance of 0.
__device__ void convolve(
    Sums (&sums)[RUN][COLOURS], const Colours* line, int count, int first, const Weights* weights, int g, int reach
) {
    Tile window[RUN][COLOURS];
    auto move_to = [&](int at) {
        UNROLLED(c, COLOURS) {
            UNROLLED(n, RUN - 1) window[n][c] = window[n + 1][c];
            window[RUN - 1][c] = at >= 0 && at < count ? line[at][c][threadIdx.x] : Tile();
        }
    };
    UNROLLED(n, RUN - 1) move_to(first - reach + n);
    constexpr int U = UNROLL;
#pragma unroll U
    for (int distance = -reach; distance <= reach; distance++) {
        move_to(first + distance + RUN - 1);
        Tile weight = weights[distance][g][threadIdx.x];
        UNROLLED(n, RUN) UNROLLED(c, COLOURS) add_product(sums[n][c], weight, window[n][c]);
    }
}

// `blurred` gets, for each Gaussian, the transposed tiles column by column.
extern "C" __global__ __launch_bounds__(32 * WARPS) void rows(
    const Colours* __restrict__ bright, Colours* __restrict__ blurred, int width, int height,
    const Weights* __restrict__ weights, int wide, int middle, int narrow
) {
    int across = tiles_in(width), down = tiles_in(height), first = (blockIdx.x * WARPS + threadIdx.y) * RUN;
    if (first >= across) return;
#pragma unroll 1
    for (int g = 0; g < GAUSSIANS; g++) {
        Sums sums[RUN][COLOURS];
        convolve(sums, bright + blockIdx.y * across, across, first, weights + wide, g, g ? g > 1 ? narrow : middle : wide);
        UNROLLED(n, RUN) UNROLLED(c, COLOURS) if (first + n < across)
            blurred[(g * across + first + n) * down + blockIdx.y][c][threadIdx.x] =
                make_tile([&](int i) { return sum_at(sums[n][c], i); });
    }
}

extern "C" __global__ __launch_bounds__(32 * WARPS) void columns(
    const Colours* __restrict__ blurred, const Source* source, Target* target, int width, int height,
    const Weights* __restrict__ weights, int wide, int middle, int narrow, float strength
) {
    int across = tiles_in(width), down = tiles_in(height), first = (blockIdx.x * WARPS + threadIdx.y) * RUN;
    if (first >= down) return;
    Sums sums[RUN][COLOURS];
#pragma unroll 1
    for (int g = 0; g < GAUSSIANS; g++) {
        const Colours* line = blurred + (g * across + blockIdx.y) * down;
        convolve(sums, line, down, first, weights + wide, g, g ? g > 1 ? narrow : middle : wide);
    }
    UNROLLED(n, RUN) {
        int left = blockIdx.y * SIDE, top = (first + n) * SIDE;
        Source read[HELD];
        UNROLLED(i, HELD) read[i] = source[clamped(left + column_of(i), top + row_of(i), width, height)];
        UNROLLED(i, HELD) if (int x = left + column_of(i), y = top + row_of(i); x < width && y < height)
            target[y * width + x] =
                lit(read[i], strength, [&](int c) { return sum_at(sums[n][c], i) * (1.0f / GAUSSIANS); });
    }
}
