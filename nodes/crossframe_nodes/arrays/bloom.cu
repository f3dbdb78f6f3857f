// `bloom`, by direct convolution. A tile of the result is a sum of products: of the tiles in its line, each with a
// tile of weights. Such a product comes out transposed, so the same code goes along the rows and down the columns.
// A block is (32, WARPS), and each warp makes one tile. `target` may be `source`.
#include "bloom.cuh"
#include "tiles.cuh"

constexpr int GAUSSIANS = 3;
// Small half floats lose bits, so what is known to be at most 1 is kept larger by these factors.
constexpr float WEIGHT_SCALE = 1 << 14, LIGHT_SCALE = FLOATS ? 1 : 1 << 14;

typedef Tile Weights[GAUSSIANS][32];  // for one distance between two tiles
typedef Tile Colours[COLOURS][32];

__device__ int tiles_in(int pixels) { return (pixels + SIDE - 1) / SIDE; }

// Each Gaussian has a row of `taps`, from -reach to reach. The grid is (distances, GAUSSIANS), of one warp each.
extern "C" __global__ void spread(const float* taps, int reach, Weights* weights) {
    int distance = (int)blockIdx.x - (int)gridDim.x / 2;
    weights[blockIdx.x][blockIdx.y][threadIdx.x] = make_tile([&](int i) {
        int offset = SIDE * distance + column_of(i) - row_of(i);
        return abs(offset) <= reach ? taps[blockIdx.y * (2 * reach + 1) + reach + offset] * WEIGHT_SCALE : 0.0f;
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
        make_tile([&](int i) { return above(values[i], c, threshold) * LIGHT_SCALE; });
}

// The weights of every Gaussian, and how many tiles each reaches to either side. The first reaches furthest.
struct Gaussians {
    const Weights* __restrict__ weights;
    int reach[GAUSSIANS];
};

// Convolve a line of `count` tiles with Gaussian g, and add tile `at` of the result to `sums`.
__device__ void convolve(Sums (&sums)[COLOURS], const Colours* line, int count, int at, Gaussians gaussians, int g) {
    int first = max(at - gaussians.reach[g], 0), last = min(at + gaussians.reach[g], count - 1);
#pragma unroll 1
    for (int other = first; other <= last; other++) {
        Tile weights = gaussians.weights[gaussians.reach[0] + other - at][g][threadIdx.x];
        UNROLLED(c, COLOURS) add_product(sums[c], weights, line[other][c][threadIdx.x]);
    }
}

// `blurred` gets, for each Gaussian, the transposed tiles column by column.
extern "C" __global__ __launch_bounds__(32 * WARPS) void rows(
    const Colours* __restrict__ bright, Colours* __restrict__ blurred, int width, int height,
    const Weights* __restrict__ weights, int wide, int middle, int narrow
) {
    int across = tiles_in(width), down = tiles_in(height), at = blockIdx.x * WARPS + threadIdx.y;
    if (at >= across) return;
    UNROLLED(g, GAUSSIANS) {
        Sums sums[COLOURS];
        convolve(sums, bright + blockIdx.y * across, across, at, {weights, {wide, middle, narrow}}, g);
        UNROLLED(c, COLOURS) blurred[(g * across + at) * down + blockIdx.y][c][threadIdx.x] =
            make_tile([&](int i) { return sums[c].value[i] * (1 / WEIGHT_SCALE); });
    }
}

extern "C" __global__ __launch_bounds__(32 * WARPS) void columns(
    const Colours* __restrict__ blurred, const Source* source, Target* target, int width, int height,
    const Weights* __restrict__ weights, int wide, int middle, int narrow, float strength
) {
    int across = tiles_in(width), down = tiles_in(height), at = blockIdx.x * WARPS + threadIdx.y;
    if (at >= down) return;
    int left = blockIdx.y * SIDE, top = at * SIDE;
    Source read[HELD];
    UNROLLED(i, HELD) read[i] = source[clamped(left + column_of(i), top + row_of(i), width, height)];
    Sums sums[COLOURS];
    UNROLLED(g, GAUSSIANS)
        convolve(sums, blurred + (g * across + blockIdx.y) * down, down, at, {weights, {wide, middle, narrow}}, g);
    constexpr float TO_MEAN = 1 / (GAUSSIANS * WEIGHT_SCALE * LIGHT_SCALE);
    UNROLLED(i, HELD) if (int x = left + column_of(i), y = top + row_of(i); x < width && y < height)
        target[y * width + x] = lit(read[i], strength, [&](int c) { return sums[c].value[i] * TO_MEAN; });
}
