// Stands before every effect. STRAIGHT and PREMULTIPLIED describe the output; for one channel and for data both are false.

const vec3 LUMA = vec3(0.2126, 0.7152, 0.0722);
const float PI = 3.14159265359;

vec4 premultiply(vec4 c) { return vec4(c.rgb * c.a, c.a); }
// Colour with no alpha is light that only adds, and stays. A filter's overshoot is taken out of alpha.
vec4 unpremultiply(vec4 c) { return vec4(c.a > 0.0 ? c.rgb / c.a : c.rgb, clamp(c.a, 0.0, 1.0)); }

// An effect returns its result through one of these two.
vec4 from_straight(vec4 c) { return PREMULTIPLIED ? premultiply(c) : c; }
vec4 from_premultiplied(vec4 c) { return STRAIGHT ? unpremultiply(c) : c; }

bool inside(ivec2 p, ivec2 size) { return all(lessThan(uvec2(p), uvec2(size))); }

// Cb and Cr of BT.709, each from -0.5 to 0.5.
vec2 chroma(vec3 c) { return (c.br - dot(c, LUMA)) / (2.0 - 2.0 * LUMA.br); }

vec3 srgb_to_linear(vec3 c) {
    return mix(pow((max(c, 0.0) + 0.055) / 1.055, vec3(2.4)), c / 12.92, lessThanEqual(c, vec3(0.04045)));
}
vec3 linear_to_srgb(vec3 c) {
    return mix(1.055 * pow(max(c, 0.0031308), vec3(1.0 / 2.4)) - 0.055, c * 12.92, lessThanEqual(c, vec3(0.0031308)));
}

// Brings a position along one axis into 0 .. size - 1, as the `edge` parameter says. Transparent edges leave it outside.
int at_edge(int i, int size) {
#if defined(EDGE_TRANSPARENT)
    return i;
#elif defined(EDGE_REPEAT)
    return i < 0 ? size - 1 - (-1 - i) % size : i % size;
#elif defined(EDGE_MIRROR)
    i = (i < 0 ? -1 - i : i) % (2 * size);
    return min(i, 2 * size - 1 - i);
#else
    return clamp(i, 0, size - 1);
#endif
}
