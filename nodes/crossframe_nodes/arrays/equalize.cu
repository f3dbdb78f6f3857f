// `equalize`. `curve` holds the value that each bin turns into.
#define OF_LUMA 1
#include "histogram.cuh"

__device__ void conclude(Histogram& histogram, double) {
    int first = first_bin(histogram, [](double running) { return running > 0; });
    double darkest = histogram.running[min(first, BINS - 1)], rest = histogram.running[BINS - 1] - darkest;
    for (int bin = threadIdx.x; bin < BINS; bin += THREADS)
        histogram.curve[bin] = fmax(histogram.running[bin] - darkest, 0.0) / fmax(rest, 1.0);
    if (threadIdx.x == 0) histogram.is_flat = rest == 0;
}

__device__ Value change(Value value, const Histogram* histograms, float strength) {
    float grey = luma(value);
    UNROLLED(c, COLOURS) {
        const Histogram& histogram = histograms[PER_CHANNEL ? c : 0];
        float counted = PER_CHANNEL ? value[c] : grey;
        float wanted = histogram.curve[bin_of(counted, histogram.low, histogram.span)];
        if (!histogram.is_flat && isfinite(counted)) value[c] += (wanted - counted) * strength;
    }
    return value;
}
