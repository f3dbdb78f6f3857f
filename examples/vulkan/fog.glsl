// iChannel0 is Vulkan's colour attachment, and iChannel1 its depth.
uniform float density;

void mainImage(out vec4 colour, vec2 position) {
    vec2 uv = position / iResolution.xy;
    float depth = texture(iChannel1, uv).r;
    colour = mix(vec4(0.08, 0.1, 0.16, 1), texture(iChannel0, uv), exp(-density * depth));
}
