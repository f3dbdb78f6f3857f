#version 450 core
// Puts one object's vertices into the world, with the products and sums of _vertices.py.
layout(local_size_x = 1024) in;

layout(std430, binding = 0) readonly restrict buffer Own { float own[]; };
layout(std430, binding = 1) writeonly restrict buffer World { float world[]; };
uniform uvec2 range;
uniform mat4x3 to_world;

void main() {
    uint from = 3u * gl_GlobalInvocationID.x, number = range.x + gl_GlobalInvocationID.x;
    if (number >= range.y) return;
    precise vec3 point = own[from] * to_world[0] + own[from + 1u] * to_world[1] + own[from + 2u] * to_world[2] + to_world[3];
    for (uint axis = 0u; axis < 3u; axis++) world[3u * number + axis] = point[axis];
}
