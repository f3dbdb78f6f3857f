// A primitive has CF_CORNERS vertices. CF_STRIP is the length of a line strip, and 0 for anything else.
uniform uint cf_vertices, cf_primitives;

uint cf_vertex(uint primitive, uint corner) {
#if CF_STRIP
    return CF_INDEX(primitive + primitive / uint(CF_STRIP - 1) + corner);
#else
    return CF_INDEX(primitive * uint(CF_CORNERS) + corner);
#endif
}

// Whether there is such a primitive, and all its indices are in range.
bool cf_exists(uint primitive) {
    if (primitive >= cf_primitives) return false;
    uint highest = 0u;
    for (uint corner = 0u; corner < uint(CF_CORNERS); corner++) highest = max(highest, cf_vertex(primitive, corner));
    return highest < cf_vertices;
}

const vec4 CF_NOWHERE = vec4(2.0, 2.0, 2.0, 1.0);
