// The entry point of every PixelPass. It stands before the code, whose globals may hide built-in functions.
vec4 cf_pixel(vec2 cf_coordinate);

#if defined(CF_TO_SLOT)
layout(binding = 0, CF_FORMAT) uniform writeonly restrict imageBuffer cf_target;
#elif defined(CF_COMPUTE)
layout(binding = 0, CF_FORMAT) uniform writeonly restrict image2D cf_target;
#else
layout(location = 0) out vec4 cf_target;
#endif

// By its bits: through packHalf2x16 and back, NVIDIA's driver rounds towards 0.
vec4 cf_nearest_half(vec4 cf_value) {
    uvec4 cf_bits = floatBitsToUint(cf_value);
    vec4 cf_half = uintBitsToFloat((cf_bits + 0xFFFu + (cf_bits >> 13 & 1u)) & ~0x1FFFu);
    cf_half = mix(cf_half, roundEven(cf_value * 16777216.0) / 16777216.0, lessThan(abs(cf_value), vec4(6.103515625e-5)));
    cf_half = mix(cf_half, uintBitsToFloat(cf_bits & 0x80000000u | 0x7F800000u), greaterThanEqual(abs(cf_value), vec4(65520.0)));
    return mix(cf_half, cf_value, isnan(cf_value));
}

// Hardware rounds in its own way for each kind of target. Values that are already exact come out the same in all.
vec4 cf_quantise(vec4 cf_value) {
#if CF_FULL_SCALE > 1
    vec4 cf_unit = mix(clamp(cf_value, 0.0, 1.0), vec4(0.0), isnan(cf_value));
    return roundEven(cf_unit * float(CF_FULL_SCALE)) / float(CF_FULL_SCALE);
#elif defined(CF_HALF)
    return cf_nearest_half(cf_value);
#else
    return cf_value;
#endif
}

void main() {
#ifdef CF_COMPUTE
    ivec2 cf_at = ivec2(gl_GlobalInvocationID.xy);
    if (cf_at.x >= CF_SIZE.x || cf_at.y >= CF_SIZE.y) return;
#else
    ivec2 cf_at = ivec2(gl_FragCoord.xy);
#endif
    vec4 cf_colour = cf_quantise(cf_pixel(vec2(cf_at) + 0.5));
#if defined(CF_TO_SLOT)
    imageStore(cf_target, (CF_SIZE.y - 1 - cf_at.y) * CF_SIZE.x + cf_at.x, cf_colour);
#elif defined(CF_COMPUTE)
    imageStore(cf_target, cf_at, cf_colour);
#else
    cf_target = cf_colour;
#endif
}
