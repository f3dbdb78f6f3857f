// Marks the boxes: a work group for each outline, and another for each tag.
layout(local_size_x = 256) in;

uniform int line_width;

// `_tags.py` fills these two.
layout(std430, binding = GLYPHS_BINDING) readonly restrict buffer glyphs_block { uint glyph_words[]; };
layout(std430, binding = TABLE_BINDING) readonly restrict buffer table_block { int table[]; };
int advance(int glyph) { return table[glyph]; }
int name_start(int label) { return table[GLYPHS + label]; }
const int SPACE = 10, MINUS = 11, FULL_STOP = 12;  // the digits come first

void fill(ivec2 low, ivec2 high, uint mark) {
    low = max(low, 0);
    ivec2 size = max(min(high, FRAME) - low, 0);
    for (int i = int(gl_LocalInvocationIndex); i < size.x * size.y; i += 256) {
        ivec2 p = low + ivec2(i % size.x, i / size.x);
        PUT(p, mark);
    }
}

// A tag's text is a name from the table, and then these: a class's number in place of a name, and a score.
int name_first = 0, name_length = 0, tail[24], tail_length = 0;
int glyph_at(int i) { return i < name_length ? table[name_first + i] : tail[i - name_length]; }

void append(int number, int decimals) {
    if (number < 0) tail[tail_length++] = MINUS;
    number = abs(number);
    int digits = 1, unit = 1;
    for (; digits <= decimals || number / unit >= 10; digits++) unit *= 10;
    for (; digits > 0; digits--, unit /= 10) {
        if (digits == decimals) tail[tail_length++] = FULL_STOP;
        tail[tail_length++] = number / unit % 10;
    }
}

void spell(float score, float class_number) {
    int label = whole(class_number);
    if (SHOWS_NAME && (BOX_COLUMNS < 6 || is_number(class_number))) {
        if (label >= 0 && label < NAMES) name_first = name_start(label), name_length = name_start(label + 1) - name_first;
        if (name_length == 0 && BOX_COLUMNS == 6) append(label, 0);
    }
    if (SHOWS_SCORE && is_number(score)) {
        if (name_length + tail_length > 0) tail[tail_length++] = SPACE;
        append(whole(clamp(score, -1e6, 1e6) * 100.0), 2);
    }
}

// It stands on the box's top left corner, and moves as far as it must to be inside the frame.
void tag(int row, ivec2 corner) {
    int count = name_length + tail_length;
    if (count == 0) return;
    ivec2 size = ivec2(2 * MARGIN, CELL.y);
    for (int i = 0; i < count; i++) size.x += advance(glyph_at(i));
    ivec2 low = max(min(ivec2(corner.x, corner.y < size.y ? corner.y : corner.y - size.y), FRAME - size), 0);
    fill(low, low + size, make_mark(TAG, row, 0u));
    for (int i = 0, x = MARGIN + CELL_LEFT; i < count; x += advance(glyph_at(i++))) {
        for (int at = int(gl_LocalInvocationIndex); at < CELL.x * CELL.y; at += 256) {
            int index = glyph_at(i) * CELL.x * CELL.y + at;
            uint ink = bitfieldExtract(glyph_words[index / 4], index % 4 * 8, 8);
            ivec2 within = ivec2(x + at % CELL.x, at / CELL.x), p = low + within;
            if (ink > 0u && within.x >= 0 && within.x < size.x) PUT(p, make_mark(TAG, row, ink));
        }
    }
}

void main() {
    int row = int(gl_WorkGroupID.x);
    vec2 a = vec2(BOX(row, 0), BOX(row, 1)), b = vec2(BOX(row, 2), BOX(row, 3));
    if (!(is_number(a.x) && is_number(a.y) && is_number(b.x) && is_number(b.y) && passes(BOX(row, 4))) || a == b) return;
    ivec2 low = ivec2(whole(min(a.x, b.x)), whole(min(a.y, b.y)));
    ivec2 high = max(ivec2(whole(max(a.x, b.x)), whole(max(a.y, b.y))), low + 1);
    if (any(lessThanEqual(high, ivec2(0))) || any(greaterThanEqual(low, FRAME))) return;

    if (gl_WorkGroupID.y == 0u) {
        uint mark = make_mark(OUTLINE, row, 0u);
        ivec2 inner_low = min(low + line_width, high), inner_high = max(high - line_width, low);
        fill(low, ivec2(high.x, inner_low.y), mark);
        fill(ivec2(low.x, inner_high.y), high, mark);
        fill(ivec2(low.x, inner_low.y), ivec2(inner_low.x, inner_high.y), mark);
        fill(ivec2(inner_high.x, inner_low.y), ivec2(high.x, inner_high.y), mark);
    } else {
        spell(BOX(row, 4), BOX(row, 5));
        tag(row, low);
    }
}
