// What the passes of `annotate` share.
//
// Boxes and points first mark the pixels that they cover, so the work follows their area and not their number times
// the frame's. A mark is one number for each pixel, and the greatest wins, in whatever order the GPU works.
layout(std430, binding = MARKS_BINDING) restrict buffer marks_block { uint marks[]; };

uniform float threshold;

// A mark's top two bits. Below them are the rank of its row, and a level: a point's coverage, or a tag's ink.
const uint OUTLINE = 1u, POINT = 2u, TAG = 3u;
const uint LAST_ROW = 0x3FFFFFu;

// The earlier row wins. Between points the greater coverage comes first, so that an edge leaves no gap in another.
uint make_mark(uint kind, int row, uint level) {
    uint rank = LAST_ROW - uint(row);
    return kind << 30 | (kind == POINT ? level << 22 | rank : rank << 8 | level);
}
uint kind_of(uint mark) { return mark >> 30; }
int row_of(uint mark) { return int(LAST_ROW - ((kind_of(mark) == POINT ? mark : mark >> 8) & LAST_ROW)); }
float level_of(uint mark) { return float((kind_of(mark) == POINT ? mark >> 22 : mark) & 255u) / 255.0; }

#define PUT(p, mark) if (all(lessThan(uvec2(p), uvec2(FRAME)))) atomicMax(marks[(p).y * FRAME.x + (p).x], mark)

bool is_number(float x) { return (floatBitsToUint(x) & 0x7F800000u) != 0x7F800000u; }
int whole(float x) { return is_number(x) ? int(floor(clamp(x, -1e9, 1e9) + 0.5)) : 0; }
bool passes(float score) { return !(is_number(score) && score < threshold); }

// A column that the array lacks reads as NaN.
#define COLUMN(at, columns, row, column) ((column) < (columns) ? at((row) * (columns) + (column)) : uintBitsToFloat(0x7FC00000u))
#define BOX(row, column) COLUMN(boxes_at, BOX_COLUMNS, row, column)
#define DOT(row, column) COLUMN(points_at, POINT_COLUMNS, row, column)
