// Matrices of 16 x 16 numbers, and their products on the tensor cores of compute capability 8.0 and later.
// Each lane of a warp holds eight of the numbers, where `row_of` and `column_of` say. All lanes must call `add_product`.
// With HALVES the factors lie between 0 and 1 and keep 11 bits. Otherwise they are any finite floats, and keep 21.

constexpr int SIDE = 16, HELD = 8;

__device__ int row_of(int i) { return threadIdx.x / 4 + i / 2 % 2 * 8; }
__device__ int column_of(int i) { return threadIdx.x % 4 * 2 + i % 2 + i / 4 * 8; }

// `Tile` is a lane's part of a factor, and `Sums` its part of a sum of products. Both start as zeros.
struct Sums { float scaled[HELD] = {}; };

#define MULTIPLY_ADD(shape, type, sums, a0, a1, a2, a3, b0, b1) \
    asm volatile( \
        "mma.sync.aligned." shape ".row.col.f32." type "." type ".f32 " \
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
        : "+f"((sums)[0]), "+f"((sums)[1]), "+f"((sums)[2]), "+f"((sums)[3]) \
        : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1))

#if HALVES

constexpr float SCALE = 1 << 14;  // keeps small factors above the halves that lose bits
struct __align__(16) Tile { unsigned pair[HELD / 2] = {}; };

template <class Get> __device__ Tile make_tile(Get get) {
    Tile tile;
    UNROLLED(k, HELD / 2)
        asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(tile.pair[k]) : "f"(get(2 * k + 1) * SCALE), "f"(get(2 * k) * SCALE));
    return tile;
}

// sums[m][n] += a[m][k] * b[n][k], for every k.
__device__ void add_product(Sums& sums, Tile a, Tile b) {
    UNROLLED(n, 2) MULTIPLY_ADD(
        "m16n8k16", "f16", sums.scaled + 4 * n, a.pair[0], a.pair[1], a.pair[2], a.pair[3], b.pair[n], b.pair[n + 2]);
}

#else

constexpr float SCALE = 1;
struct __align__(16) Tile { float value[HELD] = {}; };

template <class Get> __device__ Tile make_tile(Get get) {
    Tile tile;
    UNROLLED(i, HELD) tile.value[i] = get(i);
    return tile;
}

// The cores take 11 bits of a float. These are its first 11, or the `rest`.
__device__ unsigned part(float value, bool rest) {
    unsigned first = __float_as_uint(value) & 0xffffe000;
    return rest ? __float_as_uint(value - __uint_as_float(first)) : first;
}

// The cores round their sums down, which would add up. So they start from zero each time.
__device__ void add_product(Sums& sums, Tile a, Tile b) {
    float product[HELD] = {};
    UNROLLED(term, 3) UNROLLED(k, 2) UNROLLED(n, 2) {
        auto of_a = [&](int i) { return part(a.value[4 * k + i], term == 0); };
        auto of_b = [&](int i) { return part(b.value[4 * k + 2 * n + i], term == 1); };
        MULTIPLY_ADD("m16n8k8", "tf32", product + 4 * n, of_a(0), of_a(2), of_a(1), of_a(3), of_b(0), of_b(1));
    }
    UNROLLED(i, HELD) sums.scaled[i] += product[i];
}

#endif

__device__ float sum_at(const Sums& sums, int i) { return sums.scaled[i] * (1 / (SCALE * SCALE)); }
