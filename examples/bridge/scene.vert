#version 330 core
out vec2 place;

void main() {
    vec2 corner = vec2(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0);
    place = corner * vec2(16.0 / 9.0, 1.0);
    gl_Position = vec4(corner, 0.0, 1.0);
}
