// Both axes of a narrow blur, tap by tap. A group blurs LINES rows along x, and then the tile within them along y.
// NVIDIA's GL gives all the groups on a multiprocessor 48 KiB to share, so tiles are small and keep every thread busy.
const int WIDTH = RUNS * RUN;
layout(local_size_x = LINES * RUNS) in;

// A multiple of RUN, which leaves room for the reach above and below.
uniform int tile_height;

// The spare column puts the rows in different banks.
#if BETWEEN_IS_HALF
shared uvec2 rows[LINES][WIDTH + 1];
uvec2 to_shared(vec4 c) { return uvec2(packHalf2x16(c.rg), packHalf2x16(c.ba)); }
vec4 from_shared(uvec2 c) { return vec4(unpackHalf2x16(c.x), unpackHalf2x16(c.y)); }
#else
shared vec4 rows[LINES][WIDTH + 1];
vec4 to_shared(vec4 c) { return c; }
vec4 from_shared(vec4 c) { return c; }
#endif

vec4 tap(int axis, int along, int line) { return axis == 0 ? read(0, along, line) : from_shared(rows[along][line]); }

void main() {
    ivec2 corner = ivec2(gl_WorkGroupID.xy) * ivec2(WIDTH, tile_height);
    int thread = int(gl_LocalInvocationIndex), row = thread % LINES, left = thread / LINES * RUN;
    int y = corner.y - reach.y + row;
    convolve(0, corner.x + left, fold(y, size.y));
    EACH(i, rows[row][left + i] = to_shared(unless_transparent(as_between(sums[i]), 1, y)))
    barrier();
    int column = thread % WIDTH, top = thread / WIDTH * RUN;
    if (top >= tile_height || corner.x + column >= size.x) return;
    convolve(1, top + reach.y, column);
    EACH(i, write(1, corner.y + top + i, corner.x + column, sums[i]))
}
