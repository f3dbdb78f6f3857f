// How a picture's value looks on a screen, over the colour behind it.
uniform vec2 range;  // the values to show as black and as white
uniform bool isLinear, isPremultiplied, isOpaque;

vec3 encode(vec3 c) {
    return mix(1.055 * pow(c, vec3(1.0 / 2.4)) - 0.055, c * 12.92, lessThanEqual(c, vec3(0.0031308)));
}

vec3 displayed(vec4 value, vec3 behind) {
    value = mix(value, vec4(0.0), isnan(value));
    if (isPremultiplied && value.a > 0.0) value.rgb /= value.a;
    vec3 c = clamp((value.rgb - range.x) / (range.y - range.x), 0.0, 1.0);
    return mix(behind, isLinear ? encode(c) : c, isOpaque ? 1.0 : clamp(value.a, 0.0, 1.0));
}
