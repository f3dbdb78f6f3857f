in vec2 on_body;
in float height;
uniform vec3 deep, shallow;
out vec4 colour;

void main() {
    vec3 scales = mix(deep, shallow, pow(height, 4.0)) * (1.15 - 2.0 * abs(on_body.y));
    colour = vec4(scales, 0.3 + 0.7 * height);
}
