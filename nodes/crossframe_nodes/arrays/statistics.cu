// The statistics of a picture in one launch. Every sum has a fixed order, so every run gives the same bits.
// THREADS is 256. BYTES says that the values have 8 bits.
#include "pixels.cuh"

// Of some finite values. `spread` is the sum of their squared distances from their own mean.
struct Summary { double count, sum, spread, low, high; };

#define NOT_A_NUMBER ((double)__int_as_float(0x7fffffff))

struct Add { __device__ double operator()(double a, double b) const { return a + b; } };
struct Least { __device__ double operator()(double a, double b) const { return fmin(a, b); } };
struct Greatest { __device__ double operator()(double a, double b) const { return fmax(a, b); } };

// Every thread of the block gives a value and gets the result.
template <class Combine> __device__ double reduce(double value, Combine combine) {
    __shared__ double of_warp[THREADS / 32];
    for (int step = 16; step; step /= 2) value = combine(value, __shfl_xor_sync(~0u, value, step));
    __syncthreads();
    if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
    __syncthreads();
    value = of_warp[0];
    for (int warp = 1; warp < THREADS / 32; warp++) value = combine(value, of_warp[warp]);
    return value;
}

// Spreads are moved to the common mean, since a sum of squares would lose a small spread around a large value.
__device__ Summary merge(Summary own) {
    double count = reduce(own.count, Add()), sum = reduce(own.sum, Add());
    double away = own.count ? own.sum / own.count - sum / count : 0.0;
    double spread = reduce(own.spread + own.count * away * away, Add());
    return {count, sum, spread, reduce(own.low, Least()), reduce(own.high, Greatest())};
}

// `gather` leaves this block's findings in `scratch`. Once all have, `collect` gives each thread its share of them.
#if BYTES

// Bytes are counted, which is exact and needs no doubles until the end. Each thread looks after one level.
typedef unsigned Scratch;

__device__ void gather(const Source* __restrict__ source, Source* __restrict__ copy, int pixels, Scratch* scratch) {
    __shared__ unsigned counts[CHANNELS][THREADS];
    for (int c = 0; c < CHANNELS; c++) counts[c][threadIdx.x] = 0;
    __syncthreads();
    for_each_pixel(source, pixels, [&](int i, Source pixel) {
        if (copy) copy[i] = pixel;
        for (int c = 0; c < CHANNELS; c++) atomicAdd(&counts[c][pixel.channel[c]], 1u);
    });
    __syncthreads();
    for (int c = 0; c < CHANNELS; c++)
        if (counts[c][threadIdx.x]) atomicAdd(&scratch[c * THREADS + threadIdx.x], counts[c][threadIdx.x]);
}

__device__ Summary collect(Scratch* scratch, int c) {
    double count = atomicExch(&scratch[c * THREADS + threadIdx.x], 0u), level = to_float((uint8)threadIdx.x);
    return {count, count * level, 0.0, count ? level : INFINITE, count ? level : -INFINITE};
}

#else

typedef Summary Scratch;

__device__ void gather(const Source* __restrict__ source, Source* __restrict__ copy, int pixels, Scratch* scratch) {
    // Sums are of the distances from the thread's first value.
    struct { int count; float low, high; double first, sum, squares; } found[CHANNELS];
    for (int c = 0; c < CHANNELS; c++) found[c] = {0, INFINITE, -INFINITE, 0.0, 0.0, 0.0};
    for_each_pixel(source, pixels, [&](int i, Source pixel) {
        if (copy) copy[i] = pixel;
#pragma unroll
        for (int c = 0; c < CHANNELS; c++) {
            float value = to_float(pixel.channel[c]);
            if (!isfinite(value)) continue;
            auto& it = found[c];
            if (it.count++ == 0) it.first = value;
            double away = value - it.first;
            it.sum += away, it.squares += away * away;
            it.low = fminf(it.low, value), it.high = fmaxf(it.high, value);
        }
    });
#pragma unroll
    for (int c = 0; c < CHANNELS; c++) {
        auto it = found[c];
        double spread = it.count ? fmax(it.squares - it.sum * it.sum / it.count, 0.0) : 0.0;
        Summary block = merge({(double)it.count, it.count * it.first + it.sum, spread, it.low, it.high});
        if (threadIdx.x == 0) scratch[c * THREADS + blockIdx.x] = block;
    }
}

__device__ Summary collect(Scratch* scratch, int c) {
    if (threadIdx.x >= gridDim.x) return {0.0, 0.0, 0.0, INFINITE, -INFINITE};
    volatile Summary& block = scratch[c * THREADS + threadIdx.x];
    return {block.count, block.sum, block.spread, block.low, block.high};
}

#endif

// There are at most THREADS blocks. `scratch` and `finished` start as zeros. `copy` and `row` may be null.
extern "C" __global__ __launch_bounds__(THREADS) void statistics(
    const Source* source, Source* copy, int pixels, Scratch* scratch, unsigned* finished,
    float* low, float* high, float* mean, float* deviation, double* row
) {
    gather(source, copy, pixels, scratch);
    if (!is_last_block(finished)) return;

    float* outputs[] = {low, high, mean, deviation};
    double missing = 0.0;
    for (int c = 0; c < CHANNELS; c++) {
        Summary all = merge(collect(scratch, c));
        if (threadIdx.x) continue;
        double measures[] = {all.low, all.high, all.sum / all.count, sqrt(all.spread / all.count)};
        for (int m = 0; m < 4; m++) {
            double value = all.count ? measures[m] : NOT_A_NUMBER;
            outputs[m][c] = value;
            if (row) row[4 * c + m] = value;
        }
        missing += pixels - all.count;
    }
    if (row && threadIdx.x == 0) row[4 * CHANNELS] = missing;
}
