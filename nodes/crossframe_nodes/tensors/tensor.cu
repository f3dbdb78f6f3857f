// One thread makes one pixel's three values. `_recipe.py` explains the definitions, and `tensor.comp` is the twin.
#include <cuda_fp16.h>

struct alignas(CHANNELS * sizeof(SOURCE)) Pixel {
    SOURCE channels[CHANNELS];
};

__device__ float weigh(int i, int centre, int have, int want, int reach) {
    return i < have ? max(reach - abs((2 * i + 1) * want - centre), 0) : 0;
}

__device__ void scale(const Pixel* __restrict__ source, int x, int y, float* colour) {
    int x_centre = (2 * x + 1) * X_HAVE, left = max(x_centre - X_REACH + X_WANT + X_NEAREST, 0) / (2 * X_WANT);
    int y_centre = (2 * y + 1) * Y_HAVE, top = max(y_centre - Y_REACH + Y_WANT + Y_NEAREST, 0) / (2 * Y_WANT);
    float sum[4] = {}, total = 0.0f;
    for (int row = 0; row < Y_TAPS; row++) {
        const Pixel* line = source + (Y_SOURCE + min(top + row, Y_HAVE - 1)) * SOURCE_WIDTH + X_SOURCE;
        float y_weight = weigh(top + row, y_centre, Y_HAVE, Y_WANT, Y_REACH);
        for (int column = 0; column < X_TAPS; column++) {
            Pixel pixel = line[min(left + column, X_HAVE - 1)];
            float x_weight = weigh(left + column, x_centre, X_HAVE, X_WANT, X_REACH);
            float weight = X_TAPS * Y_TAPS == 1 ? 1.0f : x_weight * y_weight;
            if (WEIGHS_BY_ALPHA) weight *= fmaxf((float)pixel.channels[CHANNELS - 1] * (1 / FULL_SCALE), LEAST_ALPHA);
            for (int c = 0; c < 4; c++) sum[c] += weight * (weight > 0.0f ? (float)pixel.channels[c % CHANNELS] : 0.0f);
            total += weight;
        }
    }
    for (int c = 0; c < 3; c++) colour[c] = sum[c] / (UNPREMULTIPLIES && sum[3] > 0.0f ? sum[3] : total * FULL_SCALE);
}

extern "C" __global__ void tensor(const Pixel* __restrict__ source, TARGET* __restrict__ target) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= WIDTH || y >= HEIGHT) return;
    const float mean[] = {MEAN}, deviation[] = {STD};
    float colour[3] = {};
    if ((unsigned)(x - X_TARGET) < X_WANT && (unsigned)(y - Y_TARGET) < Y_WANT) {
        scale(source, x - X_TARGET, y - Y_TARGET, colour);
    }
    for (int c = 0; c < 3; c++) {
        float value = (colour[c] - mean[c]) / deviation[c];
        if (BYTES == 1) value = rintf(__saturatef(value) * 255.0f);
        target[(y * WIDTH + x) * PIXEL_STEP + c * CHANNEL_STEP] = (TARGET)value;
    }
}
