// Stands before the members of a fused pass.

// Always 0, which the compiler cannot know. It moves no arithmetic across cf_opaque, just as none crosses a texture.
uniform uint cf_zero;
vec4 cf_opaque(vec4 cf_value) { return uintBitsToFloat(floatBitsToUint(cf_value) ^ cf_zero); }

// A value as it would be read back from an integer format. `cf_step` is 1 / full scale as the nearest float, and what
// that leaves. A driver that multiplies by the reciprocal leaves that rest out; one that divides does not.
// This counts on `clamp` to turn NaN into 0, which is tried with the rest.
vec4 cf_read_back(vec4 cf_value, float cf_full_scale, vec2 cf_step) {
    vec4 cf_whole = roundEven(clamp(cf_value, 0.0, 1.0) * cf_full_scale);
    return fma(cf_whole, vec4(cf_step.x), cf_whole * cf_step.y);
}
