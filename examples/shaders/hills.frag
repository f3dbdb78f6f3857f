#version 330 core
#include "lib/noise.glsl"

in vec2 uv;
out vec4 colour;
uniform vec2 u_resolution;
uniform float u_time;
uniform vec3 sky = vec3(0.35, 0.27, 0.55);
uniform vec3 haze = vec3(1.0, 0.62, 0.42);
uniform vec3 light = vec3(1.0, 0.93, 0.7);

void main() {
    vec2 p = vec2(uv.x * u_resolution.x / u_resolution.y, uv.y);
    float pixel = 1.0 / u_resolution.y, sun = distance(p, vec2(1.15, 0.68));
    vec3 c = mix(haze, sky, smoothstep(0.4, 1.1, p.y)) + 0.3 * light * exp(-5.0 * sun);
    c = mix(light, c, smoothstep(-pixel, pixel, sun - 0.13));
    for (int layer = 1; layer <= 5; layer++) {
        float near = float(layer) / 5.0, x = p.x * (3.5 - 2.0 * near) + u_time * 0.3 * near + 9.0 * float(layer);
        float ridge = 0.56 - 0.55 * near + 0.2 * noise(x) + 0.05 * noise(3.1 * x) + 0.012 * noise(11.0 * x);
        vec3 hill = mix(haze, 0.22 * sky, pow(near, 0.7) * (1.0 - 0.9 * (ridge - p.y)));
        c = mix(hill, c, smoothstep(-pixel, pixel, p.y - ridge));
    }
    colour = vec4(c, 1.0);
}
