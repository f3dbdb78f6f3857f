// Reading and writing pixels of any format, by the same float32 steps as `load` and `store` take in NumPy.
// `_kernels.py` defines the macros. CHANNELS, HAS_ALPHA and FLOATS are about the source.

typedef unsigned char uint8;
typedef unsigned short uint16;
typedef unsigned long long uint64;
typedef float float32;
struct float16 { uint16 bits; };

template <class T, int N> struct __align__(sizeof(T) * N) Pixel {
    T channel[N];
    __device__ T& operator[](int c) { return channel[c]; }
    __device__ T operator[](int c) const { return channel[c]; }
};
typedef Pixel<SOURCE_TYPE, CHANNELS> Source;
typedef Pixel<TARGET_TYPE, TARGET_CHANNELS> Target;
typedef Pixel<float, CHANNELS> Value;

constexpr int COLOURS = CHANNELS == 4 ? 3 : 1, ALPHA = CHANNELS - 1;
enum : bool { STRAIGHT, PREMULTIPLIED };

#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)
#define INFINITE __int_as_float(0x7f800000)

// For whole numbers up to `scale`, this rounds as a division does, in a third of the time.
__device__ float share(float value, float scale) {
    float near = value * (1 / scale);
    return fmaf(fmaf(-near, scale, value), 1 / scale, near);
}

__device__ float to_float(uint8 stored) { return share(stored, 255); }
__device__ float to_float(uint16 stored) { return share(stored, 65535); }
__device__ float to_float(float stored) { return stored; }
__device__ float to_float(float16 stored) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(stored.bits));
    return value;
}

__device__ void store(uint8& stored, float value) { stored = __float2int_rn(__saturatef(value) * 255); }
__device__ void store(uint16& stored, float value) { stored = __float2int_rn(__saturatef(value) * 65535); }
__device__ void store(float& stored, float value) { stored = value; }
__device__ void store(float16& stored, float value) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(stored.bits) : "f"(value)); }

// Multiply or divide the colour by alpha. Colour under an alpha of 0 is not divided.
__device__ Value associate(Value value, bool have, bool want) {
    float alpha = value[ALPHA];
    if (HAS_ALPHA && want && !have) UNROLLED(c, COLOURS) value[c] *= alpha;
    if (HAS_ALPHA && have && !want && alpha > 0 && alpha != 1) UNROLLED(c, COLOURS) value[c] /= alpha;
    return value;
}

__device__ Value decode(Source pixel, bool premultiplied) {
    Value value;
    UNROLLED(c, CHANNELS) value[c] = to_float(pixel[c]);
    return associate(value, SOURCE_PREMULTIPLIED, premultiplied);
}

// One channel spreads to (v, v, v, 1), and a target of one channel takes red.
template <int N> __device__ Target encode(Pixel<float, N> value) {
    Target pixel;
    UNROLLED(c, TARGET_CHANNELS) store(pixel[c], c < N ? value[c % N] : c < 3 ? value[0] : 1.0f);
    return pixel;
}

__device__ Target encode(Value value, bool premultiplied) {
    return encode(associate(value, premultiplied, TARGET_PREMULTIPLIED));
}

__device__ float luma(Value value) {
    return COLOURS == 1 ? value[0] : value[0] * 0.2126f + value[1 % CHANNELS] * 0.7152f + value[2 % CHANNELS] * 0.0722f;
}

__device__ float finite_or_zero(float value) { return isfinite(value) ? value : 0.0f; }

// Integers that are in the order of the floats that they stand for.
__device__ int flip_negative(int bits) { return bits ^ (bits >> 31 & 0x7fffffff); }
__device__ int to_key(float value) { return flip_negative(__float_as_int(value)); }
__device__ float from_key(int key) { return __int_as_float(flip_negative(key)); }

// The index of the frame's pixel that is nearest to (x, y).
__device__ int clamped(int x, int y, int width, int height) {
    return min(max(y, 0), height - 1) * width + min(max(x, 0), width - 1);
}

// Share the pixels out among a row of blocks, which may be of any length. A thread reads several before it uses one.
template <class Use> __device__ void for_each_pixel(const Source* source, int pixels, Use use) {
    constexpr int AT_ONCE = 4;
    int step = blockDim.x;
    for (int first = blockIdx.x * AT_ONCE * step + threadIdx.x; first < pixels; first += gridDim.x * AT_ONCE * step) {
        Source read[AT_ONCE];
        UNROLLED(k, AT_ONCE) read[k] = source[min(first + k * step, pixels - 1)];
        UNROLLED(k, AT_ONCE) if (first + k * step < pixels) use(first + k * step, read[k]);
    }
}

// True in the last block of a layer of the grid to get here, which then sees what all of them have written.
// `arrived` starts as 0, and is left so.
__device__ bool is_last_block(unsigned* arrived) {
    unsigned last = gridDim.x * gridDim.y - 1;
    __syncthreads();
    if (threadIdx.x == 0) __threadfence();
    if (!__syncthreads_or(threadIdx.x == 0 && atomicInc(arrived, last) == last)) return false;
    __threadfence();
    return true;
}
