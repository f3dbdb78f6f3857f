// Matrices of 16 x 16 numbers, and their products on the tensor cores of compute capability 8.0 and later.
// Each lane of a warp holds eight of the numbers, where `row_of` and `column_of` say.

constexpr int SIDE = 16, HELD = 8;

__device__ int row_of(int i) { return threadIdx.x / 4 + i / 2 % 2 * 8; }
__device__ int column_of(int i) { return threadIdx.x % 4 * 2 + i % 2 + i / 4 * 8; }

// A lane's part of a factor, in half floats, and its part of a sum of products. Both start as zeros.
struct __align__(16) Tile { unsigned pair[HELD / 2] = {}; };
struct Sums { float value[HELD] = {}; };

// `get(i)` must not be negative. What is too large for a half float becomes the largest one.
template <class Get> __device__ Tile make_tile(Get get) {
    Tile tile;
    UNROLLED(k, HELD / 2) {
        float first = fminf(get(2 * k), 65504.0f), second = fminf(get(2 * k + 1), 65504.0f);
        asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(tile.pair[k]) : "f"(second), "f"(first));
    }
    return tile;
}

// sums[m][n] += a[m][k] * b[n][k], for every k. All lanes of the warp must call it together.
__device__ void add_product(Sums& sums, Tile a, Tile b) {
    UNROLLED(n, 2) {
        float* part = sums.value + 4 * n;
        asm volatile(
            "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
            "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
            : "+f"(part[0]), "+f"(part[1]), "+f"(part[2]), "+f"(part[3])
            : "r"(a.pair[0]), "r"(a.pair[1]), "r"(a.pair[2]), "r"(a.pair[3]), "r"(b.pair[n]), "r"(b.pair[n + 2]));
    }
}
