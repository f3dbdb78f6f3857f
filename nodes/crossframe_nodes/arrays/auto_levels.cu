// `auto_levels`. The first two places of `curve` hold the value that turns black, and how far white is above it.
#define OF_LUMA 0
#include "histogram.cuh"

__device__ void conclude(Histogram& histogram, double clip) {
    double total = histogram.running[BINS - 1], spare = total * (clip / 100);
    auto level = [&](int bin) { return histogram.low + histogram.span * ((float)bin / (BINS - 1)); };
    float black = level(first_bin(histogram, [&](double running) { return running > spare; }));
    float white = level(first_bin(histogram, [&](double running) { return running >= total - spare; }));
    if (threadIdx.x) return;
    histogram.curve[0] = black, histogram.curve[1] = white - black;
    histogram.is_flat = !(white - black > 0);
}

__device__ Value change(Value value, const Histogram* histograms, float) {
    UNROLLED(c, COLOURS) {
        const Histogram& histogram = histograms[PER_CHANNEL ? c : 0];
        float stretched = (value[c] - histogram.curve[0]) / histogram.curve[1];
        if (!histogram.is_flat && !isnan(stretched)) value[c] = __saturatef(stretched);
    }
    return value;
}
