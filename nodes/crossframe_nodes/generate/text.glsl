uniform vec4 color;
uniform float opacity;
uniform vec2 corner;

// Between pixels the mask is interpolated, so that slow titles glide.
float coverage(ivec2 p) {
    ivec2 q = p - ivec2(ceil(corner));
    vec2 f = ceil(corner) - corner;
    return mix(mix(letters_stored(q).r, letters_stored(q + ivec2(1, 0)).r, f.x),
               mix(letters_stored(q + ivec2(0, 1)).r, letters_stored(q + 1).r, f.x), f.y);
}

vec4 effect(ivec2 p) {
    float alpha = coverage(p) * color.a * opacity;
#if INPUTS
    if (alpha == 0.0) return source_stored(p);
    return from_premultiplied(mix(source_premultiplied(p), vec4(color.rgb, 1.0), alpha));
#else
    return STRAIGHT ? vec4(color.rgb, alpha) : vec4(color.rgb * alpha, alpha);
#endif
}
