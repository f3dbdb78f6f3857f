#version 330 core
uniform float brightness;
in vec3 tint;
out vec4 colour;

void main() {
    colour = vec4(brightness * tint, 1.0);
}
