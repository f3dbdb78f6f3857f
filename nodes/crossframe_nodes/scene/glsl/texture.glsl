// An input as a base texture, which is linear. DECODE says that the input is not.

vec4 cf_pixel(vec2 pixel) {
    vec3 colour = max(texelFetch(source, ivec2(pixel), 0).rgb, 0.0);
#if DECODE
    colour = mix(pow((colour + 0.055) / 1.055, vec3(2.4)), colour / 12.92, lessThanEqual(colour, vec3(0.04045)));
#endif
    return vec4(min(colour, 65504.0), 1.0);
}
