// Copies a texture bit for bit: both are bound as integers, so no value is converted.
layout(local_size_x = 32, local_size_y = 8) in;
layout(binding = 0, BITS) uniform readonly restrict uimage2D source;
layout(binding = 1, BITS) uniform writeonly restrict uimage2D target;

void main() {
    ivec2 p = ivec2(gl_GlobalInvocationID.xy);
    if (all(lessThan(p, imageSize(target)))) imageStore(target, p, imageLoad(source, p));
}
