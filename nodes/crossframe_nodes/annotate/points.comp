// Marks the points, as discs with smooth edges: a thread for each.
layout(local_size_x = 64) in;

uniform float point_size;

void main() {
    int row = int(gl_GlobalInvocationID.x);
    if (row >= points_rows) return;
    vec2 centre = vec2(DOT(row, 0), DOT(row, 1));
    if (!(is_number(centre.x) && is_number(centre.y) && passes(DOT(row, 2)))) return;
    float reach = point_size / 2.0 + 0.5;
    ivec2 low = ivec2(clamp(centre - reach, vec2(0.0), vec2(FRAME)));
    ivec2 high = ivec2(clamp(centre + reach + 1.0, vec2(0.0), vec2(FRAME)));
    for (int y = low.y; y < high.y; y++) {
        for (int x = low.x; x < high.x; x++) {
            ivec2 p = ivec2(x, y);
            uint level = uint(clamp(reach - distance(vec2(p) + 0.5, centre), 0.0, 1.0) * min(point_size, 1.0) * 255.0 + 0.5);
            if (level > 0u) PUT(p, make_mark(POINT, row, level));
        }
    }
}
