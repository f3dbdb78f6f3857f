// A picture from a texture or from a slot of shared memory, made smaller: as it is, or as a screen shows it.
layout(local_size_x = 16, local_size_y = 8) in;
layout(binding = 0, TARGET) writeonly uniform image2D target;
uniform ivec2 size;
uniform bool isGrey;
uniform int channel;  // the only one to show, or -1
uniform int mostTaps;

#ifdef SLOT
layout(binding = 0) uniform samplerBuffer source;
vec4 stored(ivec2 at) { return texelFetch(source, (size.y - 1 - at.y) * size.x + at.x); }
#else
layout(binding = 0) uniform sampler2D source;
vec4 stored(ivec2 at) { return texelFetch(source, at, 0); }
#endif

vec4 shown(ivec2 at) {
    vec4 value = stored(at);
    if (isGrey) value = vec4(value.rrr, 1.0);
#ifdef AS_IT_IS
    return value;
#else
    ivec2 tile = at / max(max(size.x, size.y) / 64, 1);
    if (channel >= 0) value = vec4(vec3(value[channel]), 1.0);
    return vec4(displayed(value, vec3(((tile.x + tile.y) & 1) == 0 ? 0.4 : 0.6)), 1.0);
#endif
}

void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(at, imageSize(target)))) return;
    vec2 scale = vec2(size) / vec2(imageSize(target));
    ivec2 taps = clamp(ivec2(ceil(scale - 1e-4)), 1, mostTaps);
    vec4 sum = vec4(0.0);
    for (int y = 0; y < taps.y; y++)
        for (int x = 0; x < taps.x; x++)
            sum += shown(min(ivec2((vec2(at) + (vec2(x, y) + 0.5) / vec2(taps)) * scale), size - 1));
    imageStore(target, at, sum / float(taps.x * taps.y));
}
