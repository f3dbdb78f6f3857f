// OpenColorIO's code reads its tables through these in place of `texture`. A GPU's own filtering has only 8 bits
// between two entries, which shows as steps in a short table. Each sampler's name expands to the first three arguments.
#define texture table_lookup

vec4 table_entry(sampler2D table, ivec3 size, ivec3 at) {
    at = clamp(at, ivec3(0), size - 1);
    int index = (at.z * size.y + at.y) * size.x + at.x;
    return texelFetch(table, ivec2(index & 1023, index >> 10), 0);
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
