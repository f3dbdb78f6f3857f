// How every pass reads and writes pixels, which are counted from the top left.
// SOURCE is the node's input, BETWEEN holds it blurred along x and premultiplied, and TARGET is what this pass writes.

#if SOURCE_IS_SLOT
layout(binding = 0) uniform samplerBuffer source;
#else
layout(binding = 0) uniform sampler2D source;
#endif
layout(binding = 1) uniform sampler2D between;
#if TARGET_IS_SLOT
layout(binding = 0, TARGET_FORMAT) uniform writeonly restrict imageBuffer target;
#else
layout(binding = 0, TARGET_FORMAT) uniform writeonly restrict image2D target;
#endif

uniform ivec2 size;

// Defined by the node: the output pixel at `p`, from the blurred and premultiplied input.
vec4 finish(ivec2 p, vec4 soft);

// Colour with no alpha is light that only adds, and stays.
vec4 unpremultiply(vec4 c) { return vec4(c.a > 0.0 ? c.rgb / c.a : c.rgb, clamp(c.a, 0.0, 1.0)); }

// The position `along` an axis, on one of the lines that run that way.
ivec2 place(int axis, int along, int line) { return axis == 0 ? ivec2(along, line) : ivec2(line, along); }

// The position inside the frame that stands for this one. Where the edge is transparent, any will do.
int fold(int i, int count) {
    if (EDGE != REPEAT && EDGE != MIRROR) return clamp(i, 0, count - 1);
    int period = EDGE == REPEAT ? count : 2 * count;
    i -= period * int(floor((float(i) + 0.5) / float(period)));  // a GPU has no division of integers
    return min(i, 2 * count - 1 - i);
}

vec4 unless_transparent(vec4 c, int axis, int along) {
    return EDGE == TRANSPARENT && uint(along) >= uint(size[axis]) ? vec4(0.0) : c;
}

vec4 source_stored(ivec2 p) {
#if SOURCE_IS_SLOT
    vec4 c = texelFetch(source, p.y * size.x + p.x);
    return IS_GREY ? c.rrra : c;
#else
    return texelFetch(source, ivec2(p.x, size.y - 1 - p.y), 0);
#endif
}

// What the blur along an axis reads, premultiplied. `along` may be outside the frame.
vec4 read(int axis, int along, int line) {
    ivec2 p = place(axis, fold(along, size[axis]), line);
    vec4 c = axis == 0 ? source_stored(p) : texelFetch(between, p, 0);
    if (axis == 0 && SOURCE_STRAIGHT) c.rgb *= c.a;
    return unless_transparent(c, axis, along);
}

// Drivers round to half floats each in their own way, but all store a value that is exact already.
vec4 nearest_half(vec4 c) {
    uvec4 spacing = clamp(floatBitsToUint(c) & 0x7F800000u, 113u << 23, 143u << 23) - (10u << 23);
    return roundEven(c * uintBitsToFloat((254u << 23) - spacing)) * uintBitsToFloat(spacing);
}

vec4 as_between(vec4 c) {
    if (BETWEEN_IS_HALF == 1) c = nearest_half(c);
    return IS_GREY ? vec4(c.rrr, 1.0) : c;
}

vec4 as_output(vec4 c) {
    if (FULL_SCALE > 1.0) return roundEven(mix(clamp(c, 0.0, 1.0), vec4(0.0), isnan(c)) * FULL_SCALE) / FULL_SCALE;
    if (!OUTPUT_IS_HALF) return c;
    return mix(nearest_half(c), c * uintBitsToFloat(0x7F800000u), greaterThanEqual(abs(c), vec4(65520.0)));
}

// Stores what the blur along an axis gave, unless it lies past the end of the line.
void write(int axis, int along, int line, vec4 soft) {
    if (along >= size[axis]) return;
    ivec2 p = place(axis, along, line);
    vec4 c = axis == 0 ? as_between(soft) : as_output(finish(p, soft));
#if TARGET_IS_SLOT
    imageStore(target, p.y * size.x + p.x, c);
#else
    imageStore(target, axis == 0 ? p : ivec2(p.x, size.y - 1 - p.y), c);
#endif
}
