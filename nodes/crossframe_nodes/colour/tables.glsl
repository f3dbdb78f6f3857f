// OpenColorIO's code reads its tables through these in place of `texture`. A GPU's own filtering has only 8 bits
// between two entries, which shows as steps in a short table. Each sampler's name expands to the first three arguments.
#define texture table_lookup

// Unlike texelFetch, this form is not wrapped in a check of the texture's size.
vec4 table_at(sampler2D table, int index) { return texelFetchOffset(table, ivec2(index & 1023, index >> 10), 0, ivec2(0)); }

vec4 table_entry(sampler2D table, ivec3 size, ivec3 at) {
    at = clamp(at, ivec3(0), size - 1);
    return table_at(table, (at.z * size.y + at.y) * size.x + at.x);
}

// From a cell's darkest corner to its brightest, along the axis with the largest fraction first. There is no branch,
// since neighbouring pixels would take different ones.
vec3 table_tetrahedral(sampler2D table, ivec3 size, bool blends, vec3 colour) {
    vec3 at = clamp(colour, 0.0, 1.0) * float(size.x - 1), cell = min(floor(at), max(size.x - 2, 0)), f = at - cell;
    ivec3 stride = ivec3(size.x * size.y, size.x, 1);
    float most = max(f.r, max(f.g, f.b)), least = min(f.r, min(f.g, f.b));
    float middle = max(min(f.r, f.g), min(max(f.r, f.g), f.b));
    int first = int(dot(cell, vec3(stride))), last = first + stride.r + stride.g + stride.b;
    int second = first + (f.r == most ? stride.r : f.g == most ? stride.g : stride.b);
    int third = last - (f.b == least ? stride.b : f.g == least ? stride.g : stride.r);
    return (most - middle) * table_at(table, second).rgb + (middle - least) * table_at(table, third).rgb
        + (1.0 - most) * table_at(table, first).rgb + least * table_at(table, last).rgb;
}

vec4 table_row(sampler2D table, ivec3 size, ivec3 at, float f) {
    return mix(table_entry(table, size, at), table_entry(table, size, at + ivec3(1, 0, 0)), f);
}

// A 1D table, folded into rows that overlap by one entry.
vec4 table_lookup(sampler2D table, ivec3 size, bool blends, vec2 where) {
    vec2 at = where * vec2(size.xy);
    if (!blends) return table_entry(table, size, ivec3(at, 0));
    return table_row(table, size, ivec3(floor(at.x - 0.5), at.y, 0), fract(at.x - 0.5));
}

vec4 table_lookup(sampler2D table, ivec3 size, bool blends, vec3 where) {
    vec3 at = where * vec3(size), f = fract(at - 0.5);
    if (!blends) return table_entry(table, size, ivec3(at));
    ivec3 p = ivec3(floor(at - 0.5));
    return mix(mix(table_row(table, size, p, f.x), table_row(table, size, p + ivec3(0, 1, 0), f.x), f.y),
               mix(table_row(table, size, p + ivec3(0, 0, 1), f.x), table_row(table, size, p + ivec3(0, 1, 1), f.x), f.y),
               f.z);
}
