// One step of `morphology` with a small radius, by a DISK or a square. It GROWS or shrinks, and passes over NaN.
#define NAN_KEY (GROWS ? ~0x7fffffff : 0x7fffffff)
#include "neighbours.cuh"

__device__ int extreme(int a, int b) { return GROWS ? max(a, b) : min(a, b); }

__device__ constexpr bool is_inside(int x, int y) {
    return DISK ? x * x + y * y <= RADIUS * RADIUS : x <= RADIUS && y * y <= RADIUS * RADIUS;
}

// Each row is widened once, and each pixel of the run takes it when it is as wide as the shape is there.
__device__ void choose(Keys keys, int (&chosen)[RUN]) {
    UNROLLED(y, RUN) chosen[y] = NAN_KEY;
    UNROLLED(row, RUN + 2 * RADIUS) {
        int widened = keys(RADIUS, row);
        UNROLLED(x, RADIUS + 1) {
            if (x) widened = extreme(widened, extreme(keys(RADIUS - x, row), keys(RADIUS + x, row)));
            UNROLLED(y, RUN)
                if (is_inside(x, row - RADIUS - y) && !is_inside(x + 1, row - RADIUS - y))
                    chosen[y] = extreme(chosen[y], widened);
        }
    }
}
