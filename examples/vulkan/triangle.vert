// Build: glslangValidator -V -g0 triangle.vert -o triangle.vert.spv
#version 450

// One triangle a draw: three corners in clip space, each with a colour.
struct Corner { vec4 position; vec4 colour; };
layout(push_constant) uniform Triangle { Corner corners[3]; };
layout(location = 0) out vec4 colour;

void main() {
    gl_Position = corners[gl_VertexIndex].position;
    colour = corners[gl_VertexIndex].colour;
}
