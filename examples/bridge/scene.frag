#version 330 core
// Five discs circle the middle of a dark blue ground.
uniform float seconds;
in vec2 place;
out vec4 colour;

void main() {
    colour = vec4(0.0, 0.0, 0.2, 1.0);
    for (int i = 0; i < 5; i++) {
        float angle = 3.0 * seconds + 1.2566 * float(i);
        float inside = 1.0 - smoothstep(0.15, 0.16, distance(place, 0.6 * vec2(cos(angle), sin(angle))));
        colour.rgb = mix(colour.rgb, 0.6 + 0.4 * cos(1.2566 * float(i) + vec3(0.0, 2.1, 4.2)), inside);
    }
}
