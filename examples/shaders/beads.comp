#version 430
// Each work group averages its pixels in shared memory, and draws one bead of that colour.
layout(local_size_x = 8, local_size_y = 8) in;
uniform sampler2D picture;
writeonly uniform image2D result;
uniform float reach;  // how far across the frame the beads have come
uniform vec2 u_resolution;

shared vec4 sums[64];

void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    uint me = gl_LocalInvocationIndex;
    vec4 own = sums[me] = texture(picture, (vec2(at) + 0.5) / u_resolution);
    for (uint step = 32u; step > 0u; step /= 2u) {
        barrier();
        if (me < step) sums[me] += sums[me + step];
    }
    barrier();
    vec2 offset = vec2(gl_LocalInvocationID.xy) - 3.5;
    vec3 bead = sums[0].rgb / 64.0 * (1.15 + 0.06 * (offset.y - offset.x));
    bead *= 1.0 - 0.7 * smoothstep(3.0, 4.2, length(offset));
    float covered = clamp((reach - float(gl_WorkGroupID.x) / float(gl_NumWorkGroups.x)) * 12.0, 0.0, 1.0);
    imageStore(result, at, vec4(mix(own.rgb, bead, covered), own.a));
}
