in vec2 corner;  // one for each vertex
in vec4 fish;    // one for each instance
uniform float size;
out vec2 on_body;
out float height;

void main() {
    on_body = corner;
    height = fish.w;
    float wag = 0.08 * (1.0 - corner.x) * sin(9.0 * iTime + 3.0 * corner.x + float(gl_InstanceID));
    vec2 forwards = vec2(cos(fish.z), sin(fish.z)), sideways = vec2(-forwards.y, forwards.x);
    vec2 at = fish.xy + size * (0.5 + 0.5 * height) * (corner.x * forwards + (corner.y + wag) * sideways);
    gl_Position = to_clip * vec4(at, 0.0, 1.0);
}
