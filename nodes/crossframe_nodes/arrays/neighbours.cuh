// Filters that choose, for each channel, one of the values within RADIUS of the pixel. They compare keys, so they are
// exact. NaN has the key NAN_KEY. A thread filters one channel of RUN pixels, one below the other.
#include "pixels.cuh"

constexpr int RUNS = 4, THREADS = 32 * RUNS * CHANNELS;
constexpr int TILE_WIDTH = 32 + 2 * RADIUS, TILE_HEIGHT = RUNS * RUN + 2 * RADIUS, TILE = TILE_WIDTH * TILE_HEIGHT;

// The keys that a thread needs. (0, 0) is RADIUS above and to the left of its first pixel.
struct Keys {
    const int* corner;
    __device__ int operator()(int x, int y) const { return corner[y * TILE_WIDTH + x]; }
};

__device__ void choose(Keys keys, int (&chosen)[RUN]);

// A block is (32, RUNS, CHANNELS), and fills 32 x RUNS * RUN pixels.
extern "C" __global__ __launch_bounds__(THREADS) void filter(
    const Source* __restrict__ source, Target* __restrict__ target, int width, int height
) {
    __shared__ int tile[CHANNELS][TILE];
    int thread = (threadIdx.z * RUNS + threadIdx.y) * 32 + threadIdx.x;
    int left = blockIdx.x * 32, top = blockIdx.y * RUNS * RUN;
    constexpr int LOADS = (TILE + THREADS - 1) / THREADS;
    Source read[LOADS];
    UNROLLED(k, LOADS) {
        unsigned i = min(thread + k * THREADS, TILE - 1);
        read[k] = source[clamped(left + i % TILE_WIDTH - RADIUS, top + i / TILE_WIDTH - RADIUS, width, height)];
    }
    UNROLLED(k, LOADS) if (int i = thread + k * THREADS; i < TILE) {
        Value value = decode(read[k], PREMULTIPLIED);
        UNROLLED(c, CHANNELS)
            tile[c][i] = !FLOATS ? __float_as_int(value[c]) : isnan(value[c]) ? NAN_KEY : to_key(value[c]);
    }
    __syncthreads();
    int chosen[RUN];
    choose({&tile[threadIdx.z][threadIdx.y * RUN * TILE_WIDTH + threadIdx.x]}, chosen);
    __syncthreads();
    UNROLLED(y, RUN) tile[threadIdx.z][(threadIdx.y * RUN + y) * 32 + threadIdx.x] = chosen[y];
    __syncthreads();
    for (int i = thread; i < 32 * RUNS * RUN; i += THREADS) {
        Value value;
        UNROLLED(c, CHANNELS) value[c] = FLOATS ? from_key(tile[c][i]) : __int_as_float(tile[c][i]);
        int x = left + threadIdx.x, y = top + i / 32;
        if (x < width && y < height) target[y * width + x] = encode(value, PREMULTIPLIED);
    }
}
