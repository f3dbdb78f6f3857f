#version 330 core
layout(location = 0) in vec4 particle;  // place, then velocity
out vec3 tint;

void main() {
    tint = mix(vec3(1.0, 0.6, 0.3), vec3(0.3, 0.5, 1.0), length(particle.xy));
    gl_Position = vec4(particle.xy * vec2(9.0 / 16.0, 1.0), 0.0, 1.0);
}
