// Changing a frame's tones by its histogram. The counts are whole numbers, so their order of adding changes nothing.
// There is one histogram for each colour if PER_CHANNEL, else one of luma if OF_LUMA, else one of all colours.
// It has BINS bins: from 0 to 1, or for FLOATS from the least to the greatest value.
#include "pixels.cuh"

constexpr int THREADS = 1024, WARPS = THREADS / 32;

// It starts as zeros. `counts`, `extremes` and `arrived` are zeros again after each frame.
struct Histogram {
    uint64 counts[BINS];
    double running[BINS];  // the weight in each bin and in those below
    float curve[BINS];     // whatever `conclude` leaves for `change`
    unsigned extremes[2], arrived;
    float low, span;
    bool is_flat;
};
static_assert(sizeof(Histogram) <= HISTOGRAM_BYTES, "the node allocates too little");

// The effect. One whole block calls `conclude` once `running` is known. `change` gets straight colour.
__device__ void conclude(Histogram& histogram, double amount);
__device__ Value change(Value value, const Histogram* histograms, float amount);

__device__ int bin_of(float value, float low, float span) {
    return __float2int_rn(__saturatef(finite_or_zero(FLOATS ? (value - low) / span : value)) * (BINS - 1));
}

// Give `use` each finite value that this row of blocks counts, with its weight, unless that is 0.
template <class Use> __device__ void for_each_value(const Source* source, int pixels, Use use) {
    for_each_pixel(source, pixels, [&](int, Source pixel) {
        Value value = decode(pixel, STRAIGHT);
        unsigned weight = HAS_ALPHA ? __float2int_rn(__saturatef(finite_or_zero(value[ALPHA])) * 255) : 255;
        auto offer = [&](float it) { if (weight && isfinite(it)) use(it, weight); };
        if (OF_LUMA && !PER_CHANNEL) offer(luma(value));
        else UNROLLED(c, COLOURS) if (!PER_CHANNEL || c == blockIdx.z) offer(value[c]);
    });
}

// `extremes` holds the greatest key and the greatest inverted key, both unsigned, so that 0 stands for none.
constexpr unsigned SIGN = 0x80000000u;

#if FLOATS
extern "C" __global__ __launch_bounds__(THREADS) void find_range(
    const Source* source, int pixels, Histogram* all, double
) {
    __shared__ unsigned of_block[2];
    if (threadIdx.x < 2) of_block[threadIdx.x] = 0;
    __syncthreads();
    unsigned found[2] = {0, 0};
    for_each_value(source, pixels, [&](float value, unsigned) {
        unsigned key = to_key(value) ^ SIGN;
        found[0] = max(found[0], ~key), found[1] = max(found[1], key);
    });
    UNROLLED(end, 2) atomicMax(&of_block[end], found[end]);
    __syncthreads();
    if (threadIdx.x < 2) atomicMax(&all[blockIdx.z].extremes[threadIdx.x], of_block[threadIdx.x]);
}
#endif

__device__ uint64 sum_up_to_lane(uint64 value) {
    UNROLLED(step, 5) {
        uint64 below = __shfl_up_sync(~0u, value, 1 << step);
        if (threadIdx.x % 32 >= 1 << step) value += below;
    }
    return value;
}

// Turn `counts` into `running`. Each warp takes one stretch of the bins.
__device__ void accumulate(Histogram& histogram) {
    constexpr int STRETCH = BINS / WARPS < 32 ? 32 : BINS / WARPS;
    __shared__ uint64 of_warp[WARPS];
    int warp = threadIdx.x / 32, lane = threadIdx.x % 32, first = warp * STRETCH + lane;
    int end = min(first + STRETCH, BINS);
    uint64 sum = 0;
    for (int bin = first; bin < end; bin += 32) sum += histogram.counts[bin];
    sum = sum_up_to_lane(sum);
    if (lane == 31) of_warp[warp] = sum;
    __syncthreads();
    uint64 before = __shfl_sync(~0u, sum_up_to_lane(of_warp[lane]) - of_warp[lane], warp);
    for (int bin = first; bin < end; bin += 32) {
        uint64 running = before + sum_up_to_lane(histogram.counts[bin]);
        histogram.running[bin] = running, histogram.counts[bin] = 0;
        before = __shfl_sync(~0u, running, 31);
    }
    __syncthreads();
}

// The first bin whose running weight passes the test, or BINS. All later ones must pass it too.
template <class Test> __device__ int first_bin(const Histogram& histogram, Test passes) {
    constexpr int STRIDE = BINS / 256;
    int coarse = __syncthreads_count(threadIdx.x < 256 && !passes(histogram.running[(threadIdx.x + 1) * STRIDE - 1]));
    int bin = coarse * STRIDE + threadIdx.x;
    return coarse * STRIDE + __syncthreads_count(threadIdx.x < STRIDE && bin < BINS && !passes(histogram.running[bin]));
}

// A block counts in shared memory. A short histogram has a copy there for each lane, so that lanes never queue for
// one counter. Of a long one it counts only the slice blockIdx.y. blockIdx.z chooses the histogram.
extern "C" __global__ __launch_bounds__(THREADS) void count(
    const Source* source, int pixels, Histogram* all, double amount
) {
    constexpr int SLICE = BINS < COUNTERS ? BINS : COUNTERS, COPIES = COUNTERS / SLICE;
    __shared__ unsigned counters[COUNTERS];
    Histogram& histogram = all[blockIdx.z];
    float low = 0, span = 1;
    if (FLOATS) {
        low = finite_or_zero(from_key(~histogram.extremes[0] ^ SIGN));
        span = fmaxf(finite_or_zero(from_key(histogram.extremes[1] ^ SIGN) - low), 1e-30f);
    }
    for (int i = threadIdx.x; i < COUNTERS; i += THREADS) counters[i] = 0;
    __syncthreads();
    for_each_value(source, pixels, [&](float value, unsigned weight) {
        unsigned bin = bin_of(value, low, span) - blockIdx.y * SLICE;
        if (bin < SLICE) atomicAdd(&counters[bin * COPIES + threadIdx.x % COPIES], weight);
    });
    __syncthreads();
    for (int bin = threadIdx.x; bin < SLICE; bin += THREADS) {
        uint64 sum = 0;
        UNROLLED(copy, COPIES) sum += counters[bin * COPIES + (copy + bin) % COPIES];
        if (sum) atomicAdd(&histogram.counts[blockIdx.y * SLICE + bin], sum);
    }
    if (!is_last_block(&histogram.arrived)) return;
    if (threadIdx.x == 0) histogram.low = low, histogram.span = span, histogram.extremes[0] = histogram.extremes[1] = 0;
    accumulate(histogram);
    conclude(histogram, amount);
}

// `target` may be `source`.
extern "C" __global__ void apply(
    const Source* source, int pixels, const Histogram* __restrict__ all, double amount, Target* target
) {
    for_each_pixel(source, pixels, [&](int i, Source pixel) {
        target[i] = encode(change(decode(pixel, STRAIGHT), all, amount), STRAIGHT);
    });
}
