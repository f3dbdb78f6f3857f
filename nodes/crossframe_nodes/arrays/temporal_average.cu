// `temporal_average`. This frame belongs at `place` among the `frames` that are kept, of which `count` are filled.
// `target` may be `source`.
#include "pixels.cuh"

__device__ Value operator+(Value a, Value b) {
    UNROLLED(c, CHANNELS) a[c] += b[c];
    return a;
}

__device__ Target mean(Value sum, int count) {
    UNROLLED(c, CHANNELS) sum[c] /= count;
    return encode(sum, PREMULTIPLIED);
}

// For a few frames: keep them as they are stored, and add them all up, from the newest to the oldest.
extern "C" __global__ void add_all(
    const Source* source, Target* target, int pixels, Source* kept, int frames, int place, int count
) {
    for_each_pixel(source, pixels, [&](int i, Source pixel) {
        Value sum = decode(pixel, PREMULTIPLIED);
#pragma unroll 4
        for (int age = 1; age < count; age++)
            sum = sum + decode(kept[(size_t)(place - age + (age > place ? frames : 0)) * pixels + i], PREMULTIPLIED);
        kept[(size_t)place * pixels + i] = pixel;
        target[i] = mean(sum, count);
    });
}

// For many: the sums in blocks that `TemporalAverage.apply` describes. The block so far follows the kept frames.
extern "C" __global__ void add_blocks(
    const Source* source, Target* target, int pixels, Value* kept, int frames, int place, int count
) {
    for_each_pixel(source, pixels, [&](int i, Source pixel) {
        auto at = [&](size_t index) -> Value& { return kept[index * pixels + i]; };
        Value value = decode(pixel, PREMULTIPLIED), block = place ? at(frames) + value : value;
        if (place == 0) for (int later = frames - 1; later > 1; later--) at(later - 1) = at(later - 1) + at(later);
        Value sum = place + 1 < frames ? block + at(place + 1) : block;
        at(place) = value, at(frames) = block;
        target[i] = mean(sum, count);
    });
}
