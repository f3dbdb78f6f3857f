// Points and lines are drawn as two triangles each: GL's own have sizes and rules that differ between drivers.
const ivec2 QUAD[6] = ivec2[](ivec2(0, 0), ivec2(1, 0), ivec2(0, 1), ivec2(0, 1), ivec2(1, 0), ivec2(1, 1));

vec4 to_clip(vec4 place) { return vec4(vec2(2.0, -2.0) * place.xy / vec2(SIZE) + vec2(-1.0, 1.0) * place.w, place.zw); }

#if CF_CORNERS == 1
flat out vec4 paint;
flat out ivec3 disc;
flat out float depth;

void main() {
    uint primitive = uint(gl_VertexID) / 6u;
    Point point;
    gl_Position = CF_NOWHERE;
    if (!find_point(primitive, point)) return;
    ivec2 corner = point.box.xy + QUAD[gl_VertexID % 6] * (point.box.zw - point.box.xy);
    gl_Position = to_clip(vec4(corner, 0.5, 1.0));
    paint = paint_of(primitive, 0u);
    disc = point.disc;
    depth = point.depth;
}

#elif CF_CORNERS == 2
uniform float line_width;
out vec4 paint;

struct Line {
    vec4 ends[2];
    vec2 shares;  // how far along the whole line each end is, once the part before the near limit is cut off
    vec2 along;
};

bool find_line(uint primitive, out Line line) {
    vec4 a, b;
    if (!cf_exists(primitive) || !locate(cf_vertex(primitive, 0u), a) || !locate(cf_vertex(primitive, 1u), b)) return false;
    vec2 beyond = vec2(a.w - a.z, b.w - b.z);
    if (max(beyond.x, beyond.y) <= 0.0) return false;
    line.shares = vec2(0.0, 1.0);
    line.ends = vec4[](a, b);
    if (min(beyond.x, beyond.y) < 0.0) {
        float share = beyond.x / (beyond.x - beyond.y);
        vec4 cut = mix(a, b, share);
        cut.w = cut.z;
        if (beyond.x < 0.0) { line.shares.x = share; line.ends[0] = cut; }
        else { line.shares.y = share; line.ends[1] = cut; }
    }
    vec2 way = line.ends[1].xy / line.ends[1].w - line.ends[0].xy / line.ends[0].w;
    line.along = normalize(way);
    return dot(way, way) > 0.0;
}

void main() {
    uint primitive = uint(gl_VertexID) / 6u;
    ivec2 corner = QUAD[gl_VertexID % 6];
    Line line;
    gl_Position = CF_NOWHERE;
    if (!find_line(primitive, line)) return;
    bool is_last = corner.x == 1;
    float share = is_last ? line.shares.y : line.shares.x;
    // The two small shifts settle pixels whose centre is on an edge: a line has its first pixel and not its last.
    vec2 across = line.along, shift = 1.0 / 128.0 - line.along / 64.0;
#if CF_STRIP
    Line next;
    bool goes_on = (primitive + uint(corner.x)) % uint(CF_STRIP - 1) != 0u && share == float(corner.x);
    if (goes_on && find_line(is_last ? primitive + 1u : primitive - 1u, next) && dot(line.along, next.along) > -0.5) {
        across = (line.along + next.along) / (1.0 + dot(line.along, next.along));  // a mitre
        shift = vec2(1.0 / 128.0);
    }
#endif
    float width = line_width > 0.0 ? max(line_width, 1.0) : 0.0;
    vec4 place = is_last ? line.ends[1] : line.ends[0];
    place.xy += (vec2(-across.y, across.x) * (float(corner.y) - 0.5) * width + shift) * place.w;
    gl_Position = to_clip(place);
    paint = mix(paint_of(primitive, 0u), paint_of(primitive, 1u), share);
}

#else
out vec4 paint;

void main() {
    uint primitive = uint(gl_VertexID) / 3u, corner = uint(gl_VertexID) % 3u;
    vec4 place;
    gl_Position = CF_NOWHERE;
    if (!cf_exists(primitive)) return;
    for (uint other = 1u; other <= 3u; other++) {  // its own corner comes last
        if (!locate(cf_vertex(primitive, (corner + other) % 3u), place)) return;
    }
    gl_Position = to_clip(place);
    paint = paint_of(primitive, corner);
}
#endif
