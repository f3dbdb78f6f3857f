uniform uint seed;
uniform float mean, amount, scale, roughness, phase;
uniform int octaves;
uniform vec2 offset;
uniform bool monochrome;

// The finaliser of MurmurHash3. Whole numbers give the same noise on every driver.
uint scramble(uint x) {
    x = (x ^ x >> 16) * 0x85ebca6bu;
    x = (x ^ x >> 13) * 0xc2b2ae35u;
    return x ^ x >> 16;
}
uint hash(uint state, int value) { return scramble(state + 0x9e3779b9u ^ scramble(uint(value))); }

// Above 0 and below 1.
float unit(uint bits) { return (float(bits >> 9) + 0.5) / 8388608.0; }

float perlin(vec3 at, uint state) {
    ivec3 cell = ivec3(floor(at));
    vec3 f = at - floor(at), eased = f * f * f * (f * (f * 6.0 - 15.0) + 10.0);
    float sum = 0.0;
    for (int i = 0; i < 8; i++) {
        ivec3 corner = ivec3(i, i >> 1, i >> 2) & 1, node = cell + corner;
        uint bits = hash(hash(hash(state, node.z), node.y), node.x);
        vec3 slope = vec3(uvec3(bits, bits >> 10, bits >> 20) & 1023u) / 511.5 - 1.0;
        vec3 weight = mix(1.0 - eased, eased, vec3(corner));
        sum += weight.x * weight.y * weight.z * dot(slope, f - vec3(corner));
    }
    return sum;
}

float draw(ivec2 p, int channel) {
    uint state = hash(seed, channel);
#ifdef KIND_PERLIN
    vec3 at = vec3((vec2(p) + 0.5 - offset) / scale, phase);
    float sum = 0.0, total = 0.0, weight = 1.0;
    for (int octave = 0; octave < octaves; octave++) {
        // Each layer is shifted, or all would be 0 at the same lattice points.
        sum += weight * perlin(at + 0.37 * float(octave + 1), hash(state, octave));
        total += weight;
        weight *= roughness;
        at.xy *= 2.0;
    }
    return clamp(2.0 * sum / total, -1.0, 1.0);
#else
    uint bits = hash(hash(state, p.y), p.x);
#ifdef KIND_GAUSSIAN
    return sqrt(max(-2.0 * log(unit(bits)), 0.0)) * cos(2.0 * PI * unit(hash(bits, 1)));
#else
    return 2.0 * unit(bits) - 1.0;
#endif
#endif
}

vec4 effect(ivec2 p) {
    vec3 value = vec3(draw(p, 0));
    if (!monochrome) value.gb = vec2(draw(p, 1), draw(p, 2));
    return vec4(mean + amount * value, 1.0);
}
