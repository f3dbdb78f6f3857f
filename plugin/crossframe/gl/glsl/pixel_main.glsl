// The entry point of every PixelPass. It stands before the code, whose globals may hide built-in functions.
vec4 cf_pixel(vec2 cf_coordinate);

#if defined(CF_TO_SLOT)
layout(binding = 0, CF_FORMAT) uniform writeonly restrict imageBuffer cf_target;
#elif defined(CF_COMPUTE)
layout(binding = 0, CF_FORMAT) uniform writeonly restrict image2D cf_target;
#else
layout(location = 0) out vec4 cf_target;
#endif

// Hardware rounds in its own way for each kind of target. Values that are already exact come out the same in all.
vec4 cf_quantise(vec4 cf_value) {
#if CF_FULL_SCALE > 1
    vec4 cf_unit = mix(clamp(cf_value, 0.0, 1.0), vec4(0.0), isnan(cf_value));
    return roundEven(cf_unit * float(CF_FULL_SCALE)) / float(CF_FULL_SCALE);
#elif defined(CF_HALF)
    return vec4(unpackHalf2x16(packHalf2x16(cf_value.rg)), unpackHalf2x16(packHalf2x16(cf_value.ba)));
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
