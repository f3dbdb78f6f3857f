#version 450 core
layout(location = 0) in vec3 position;
uniform vec3 eye;
uniform mat4 to_clip;

void main() {
    gl_Position = to_clip * vec4(position - eye, 1.0);
}
