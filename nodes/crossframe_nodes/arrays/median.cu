// `median`. NaN counts as greater than any number.
#define NAN_KEY 0x7fffffff
#include "neighbours.cuh"

constexpr int SIDE = 2 * RADIUS + 1, MIDDLE = SIDE * SIDE / 2;

#ifdef SORT_ROW

// SORT_ROW and SORT_COMMON sort the array `sorted` by a network. The compiler drops the steps that are not needed.
#define ORDER(a, b) least = min(a, b), b = max(a, b), a = least;

// The median of the sorted values and of row y.
__device__ int median_with_row(const int (&common)[SIDE * (SIDE - 1)], Keys keys, int y) {
    int sorted[SIDE], median = common[MIDDLE];
    UNROLLED(x, SIDE) sorted[x] = keys(x, y);
    SORT_ROW
    UNROLLED(x, SIDE) median = min(median, max(sorted[x], common[MIDDLE - 1 - x]));
    return median;
}

// Two pixels, one above the other, have all rows but one in common. Those are sorted once.
__device__ void choose(Keys keys, int (&chosen)[RUN]) {
    UNROLLED(pair, RUN / 2) {
        int sorted[SIDE * (SIDE - 1)], y = 2 * pair;
        UNROLLED(i, SIDE * (SIDE - 1)) sorted[i] = keys(i % SIDE, y + 1 + i / SIDE);
        SORT_COMMON
        chosen[y] = median_with_row(sorted, keys, y);
        chosen[y + 1] = median_with_row(sorted, keys, y + SIDE);
    }
}

#else

// Bisection. Each step moves one bound to a key that is present, so the steps are few.
__device__ void choose(Keys keys, int (&chosen)[RUN]) {
    constexpr int GREATEST = 0x7fffffff, LEAST = ~GREATEST;
    UNROLLED(top, RUN) {
        int low = LEAST, high = GREATEST;
        for (int pivot = keys(RADIUS, top + RADIUS); low < high; pivot = ((long long)low + high) >> 1) {
            int count = 0, below = LEAST, above = GREATEST;
#pragma unroll 1
            for (int y = top; y < top + SIDE; y++) UNROLLED(x, SIDE) {
                int key = keys(x, y);
                if (key <= pivot) count++, below = max(below, key);
                else above = min(above, key);
            }
            if (count > MIDDLE) high = below;
            else low = above;
        }
        chosen[top] = low;
    }
}

#endif
