// YUV planes to RGBA and back, in the two steps of convert.py: chroma is resampled and rounded, and the matrix
// is applied at 4:4:4. yuv.py defines:
//   Sample, Channel    the integer types of a plane and of a frame, and CHANNEL_MAX
//   STEP_X, STEP_Y     pixels for each chroma sample; SITE_X, SITE_Y: where the first one sits, in pixels
//   SAMPLE_MAX, Y_ZERO, Y_SPAN, C_ZERO, C_SPAN    code values; KR, KB: red's and blue's share of luma
//   SHIFT              unused low bits of a sample; SPACING: 2 where U and V share a plane, otherwise 1
//   HAS_ALPHA, TRANSPOSE, FLIP_X, FLIP_Y
// Pitches count samples, and the alpha plane has luma's.

#define KG (1.0f - KR - KB)

struct alignas(4 * sizeof(Channel)) Pixel {
    Channel r, g, b, a;
};

__device__ inline int within(int value, int count) { return value < 0 ? 0 : value < count ? value : count - 1; }

__device__ inline float rounded(float value, float most) { return floorf(fminf(fmaxf(value, 0.0f), most) + 0.5f); }

__device__ inline float upsampled(const Sample* plane, int pitch, int width, int height, int x, int y) {
    float across = (x - SITE_X) / STEP_X, down = (y - SITE_Y) / STEP_Y;
    int left = (int)floorf(across), top = (int)floorf(down);
    float sum = 0.0f;
    for (int j = top; j <= top + 1; j++)
        for (int i = left; i <= left + 1; i++) {
            int sample = plane[within(j, height / STEP_Y) * pitch + within(i, width / STEP_X) * SPACING] >> SHIFT;
            sum += (1.0f - fabsf(across - i)) * (1.0f - fabsf(down - j)) * sample;
        }
    return rounded(sum, SAMPLE_MAX);
}

// One thread for each pixel of the upright frame. `width` and `height` are the planes'.
extern "C" __global__ void unpack(const Sample* luma, const Sample* blue, const Sample* red, const Sample* alpha,
                                  int pitch, int chroma_pitch, Pixel* frame, int width, int height) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    int columns = TRANSPOSE ? height : width, rows = TRANSPOSE ? width : height;
    if (column >= columns || row >= rows) return;
    int across = FLIP_X ? columns - 1 - column : column, down = FLIP_Y ? rows - 1 - row : row;
    int x = TRANSPOSE ? down : across, y = TRANSPOSE ? across : down;

    float grey = ((luma[y * pitch + x] >> SHIFT) - Y_ZERO) * (CHANNEL_MAX / Y_SPAN);
    float b = (upsampled(blue, chroma_pitch, width, height, x, y) - C_ZERO) * (2 * (1 - KB) * CHANNEL_MAX / C_SPAN);
    float r = (upsampled(red, chroma_pitch, width, height, x, y) - C_ZERO) * (2 * (1 - KR) * CHANNEL_MAX / C_SPAN);
    Pixel pixel;
    pixel.r = rounded(grey + r, CHANNEL_MAX);
    pixel.g = rounded(grey - r * (KR / KG) - b * (KB / KG), CHANNEL_MAX);
    pixel.b = rounded(grey + b, CHANNEL_MAX);
    pixel.a = HAS_ALPHA ? rounded(alpha[y * pitch + x] * (CHANNEL_MAX / SAMPLE_MAX), CHANNEL_MAX) : CHANNEL_MAX;
    frame[row * columns + column] = pixel;
}

// One thread for each chroma sample and the pixels under it. Sets `*transparent` if any pixel is not opaque.
extern "C" __global__ void pack(Sample* luma, Sample* blue, Sample* red, Sample* alpha, int pitch, int chroma_pitch,
                                const Pixel* frame, int width, int height, int* transparent) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    int left = column * STEP_X, top = row * STEP_Y;
    if (left >= width || top >= height) return;

    float u = 0.0f, v = 0.0f;
    for (int j = 1 - STEP_Y; j < 2 * STEP_Y - 1; j++)
        for (int i = 1 - STEP_X; i < 2 * STEP_X - 1; i++) {
            Pixel pixel = frame[within(top + j, height) * width + within(left + i, width)];
            float grey = KR * pixel.r + KG * pixel.g + KB * pixel.b;
            float weight = fmaxf(1.0f - fabsf(i - SITE_X) / STEP_X, 0.0f) *
                           fmaxf(1.0f - fabsf(j - SITE_Y) / STEP_Y, 0.0f) / (STEP_X * STEP_Y);
            u += weight * rounded(C_ZERO + (pixel.b - grey) * (C_SPAN / (2 * (1 - KB) * CHANNEL_MAX)), SAMPLE_MAX);
            v += weight * rounded(C_ZERO + (pixel.r - grey) * (C_SPAN / (2 * (1 - KR) * CHANNEL_MAX)), SAMPLE_MAX);
            if (i < 0 || i >= STEP_X || j < 0 || j >= STEP_Y) continue;
            int at = (top + j) * pitch + left + i;
            luma[at] = (int)rounded(Y_ZERO + grey * (Y_SPAN / CHANNEL_MAX), SAMPLE_MAX) << SHIFT;
            if (HAS_ALPHA) alpha[at] = rounded(pixel.a * (SAMPLE_MAX / CHANNEL_MAX), SAMPLE_MAX);
            if (pixel.a < 0.999f * CHANNEL_MAX) *transparent = 1;
        }
    blue[row * chroma_pitch + column * SPACING] = (int)rounded(u, SAMPLE_MAX) << SHIFT;
    red[row * chroma_pitch + column * SPACING] = (int)rounded(v, SAMPLE_MAX) << SHIFT;
}
