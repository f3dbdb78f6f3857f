// One thread draws each small point, and the whole group then draws each large one.
layout(local_size_x = GROUP) in;
layout(std430, binding = 0) restrict buffer Layer { uint cells[]; };

const int LARGE = 64;  // pixels
shared uint large[GROUP], large_count;

void add(int cell, uint amount) {
    if (amount == 0u) return;
#ifdef CF_BLEND_LIGHTEN
    atomicMax(cells[cell], amount);
#else
    // Whoever adds after the last exchange finds the limit and exchanges again, so a full cell ends at the limit.
    if (atomicAdd(cells[cell], amount) + amount > uint(CF_LIMIT)) atomicExchange(cells[cell], uint(CF_LIMIT));
#endif
}

void plot(uint primitive, Point point, int first, int step) {
    ivec2 extent = point.box.zw - point.box.xy;
#ifdef CF_GATHER_SUM
    uvec4 paint = uvec4(paint_of(primitive, 0u));
#endif
    for (int i = first; i < extent.x * extent.y; i += step) {
        ivec2 pixel = point.box.xy + ivec2(i % extent.x, i / extent.x);
        if (!covers(point.disc, pixel)) continue;
        int at = pixel.y * SIZE.x + pixel.x;
#if defined(CF_GATHER_COUNT)
        atomicAdd(cells[at], 1u);
#elif defined(CF_GATHER_SUM)
        add(4 * at, paint.r); add(4 * at + 1, paint.g); add(4 * at + 2, paint.b); add(4 * at + 3, paint.a);
#elif FINDS_DEPTH
        atomicMax(cells[2 * at + 1], floatBitsToUint(point.depth));
#else
        if (DEPTH == 0 || cells[2 * at + 1] == floatBitsToUint(point.depth)) atomicMax(cells[2 * at], primitive + 1u);
#endif
    }
}

void main() {
    uint thread = gl_LocalInvocationIndex;
    uint primitive = (gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x) * uint(GROUP) + thread;
    if (thread == 0u) large_count = 0u;
    barrier();
    Point point;
    if (find_point(primitive, point)) {
        ivec2 extent = point.box.zw - point.box.xy;
        if (extent.x * extent.y > LARGE) large[atomicAdd(large_count, 1u)] = primitive;
        else plot(primitive, point, 0, 1);
    }
    barrier();
    for (uint n = 0u; n < large_count; n++) {
        if (find_point(large[n], point)) plot(large[n], point, int(thread), GROUP);
    }
}
