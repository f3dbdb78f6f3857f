// One thread makes one pixel's three values. `_recipe.py` explains the definitions, and `tensor.cu` is the twin.
layout(binding = 0) uniform sampler2D source;
layout(std430, binding = 0) restrict buffer Target { uint words[]; };

// `corner` is the crop's top left texel, in GL's order. With constants here, NVIDIA's driver gave black for some sizes.
uniform ivec2 corner, have, want, reach;

vec3 scaled(ivec2 at) {
    ivec2 centre = (2 * at + 1) * have;
    ivec2 first = max(centre - reach + want + ivec2(X_NEAREST, Y_NEAREST), 0) / (2 * want);
    vec2 start = vec2((2 * first + 1) * want - centre);  // a whole number, and small enough to be exact
    vec4 sum = vec4(0.0);
    float total = 0.0;
    for (int row = 0; row < Y_TAPS; row++) {
        for (int column = 0; column < X_TAPS; column++) {
            ivec2 p = first + ivec2(column, row), inside = min(p, have - 1);
            vec2 away = abs(start + vec2(column, row) * vec2(2 * want));
            vec2 weights = mix(vec2(0.0), max(vec2(reach) - away, 0.0), lessThan(p, have));
            float weight = X_TAPS * Y_TAPS == 1 ? 1.0 : weights.x * weights.y;
            vec4 colour = texelFetch(source, ivec2(corner.x + inside.x, corner.y - inside.y), 0);
            if (WEIGHS_BY_ALPHA == 1) weight *= max(colour.a, LEAST_ALPHA);
            sum += FULL_SCALE > 1.0 || weight > 0.0 ? weight * colour : vec4(0.0);  // a float may be NaN
            total += weight;
        }
    }
    return sum.rgb / (UNPREMULTIPLIES == 1 && sum.a > 0.0 ? sum.a : total);
}

uint bits_of(float value) {
#if BYTES == 1
    return isnan(value) ? 0u : uint(roundEven(clamp(value, 0.0, 1.0) * 255.0));
#elif BYTES == 2
    // NVIDIA's packHalf2x16 rounds towards 0, so it is given the nearest half.
    uint bits = floatBitsToUint(value);
    float nearest = uintBitsToFloat((bits + 0xFFFu + (bits >> 13 & 1u)) & ~0x1FFFu);
    if (abs(value) < 6.103515625e-5) nearest = roundEven(value * 16777216.0) / 16777216.0;
    return packHalf2x16(vec2(isnan(value) ? value : nearest, 0.0));
#else
    return floatBitsToUint(value);
#endif
}

void put(int index, uint bits) {
#if BYTES == 4
    words[index] = bits;
#else
    // Other threads have the rest of the word.
    int word = index / (4 / BYTES), shift = index % (4 / BYTES) * 8 * BYTES;
    atomicAnd(words[word], ~(((1u << 8 * BYTES) - 1u) << shift));
    atomicOr(words[word], bits << shift);
#endif
}

void main() {
    ivec2 p = ivec2(gl_GlobalInvocationID.xy), at = p - ivec2(X_TARGET, Y_TARGET);
    if (p.x >= WIDTH || p.y >= HEIGHT) return;
    vec3 colour = all(lessThan(uvec2(at), uvec2(want))) ? scaled(at) : vec3(0.0);
    colour = (colour - vec3(MEAN)) / vec3(STD);
    for (int c = 0; c < 3; c++) put((p.y * WIDTH + p.x) * PIXEL_STEP + c * CHANNEL_STEP, bits_of(colour[c]));
}
