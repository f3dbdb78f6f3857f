// What a colour puts into a layer. An empty layer is all zeros, whatever the blend.
uniform vec4 cf_tint;

// Sums are whole numbers of this unit. Floats add those exactly up to the limit, so atomics and blending agree.
const float CF_UNIT = 65536.0, CF_LIMIT = 16777216.0;

vec4 cf_paint(vec4 straight) {
    precise vec4 c = clamp(mix(straight, vec4(0.0), isnan(straight)), -1e9, 1e9) * cf_tint;
    c.a = clamp(c.a, 0.0, 1.0);
    c.rgb *= c.a;
#if defined(CF_BLEND_MULTIPLY)
    c.rgb = c.a - c.rgb;  // to multiply light is to screen darkness
#elif defined(CF_GATHER_SUM)
    c = roundEven(clamp(c * CF_UNIT, 0.0, CF_LIMIT));
#endif
    return c;
}
