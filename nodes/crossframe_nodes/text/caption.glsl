// `letters` covers what is in `color`. `backing` is all else, under it: box, shadow, outline, emoji and coloured words.
uniform vec4 color;
uniform float opacity;
uniform vec2 corner;
uniform ivec2 letters_size;
uniform bool has_backing;
layout(binding = INPUTS) uniform sampler2D letters;
layout(binding = BACKING) uniform sampler2D backing;  // sRGB, with straight alpha

// Beyond `letters_size` the textures hold what earlier frames left.
float ink(ivec2 q) { return inside(q, letters_size) ? texelFetch(letters, q, 0).r : 0.0; }

vec4 under(ivec2 q) {
    vec4 c = inside(q, letters_size) ? texelFetch(backing, q, 0) : vec4(0.0);
    return premultiply(vec4(LINEAR ? srgb_to_linear(c.rgb) : c.rgb, c.a));
}

// Between pixels both are interpolated, so that slow titles glide.
#define BETWEEN(at, q, f) mix(mix(at(q), at(q + ivec2(1, 0)), f.x), mix(at(q + ivec2(0, 1)), at(q + 1), f.x), f.y)

// With straight alpha.
vec4 caption(ivec2 p) {
    ivec2 q = p - ivec2(ceil(corner));
    if (!inside(q + 1, letters_size + 1)) return vec4(color.rgb, 0.0);
    vec2 f = ceil(corner) - corner;
    float alpha = BETWEEN(ink, q, f) * color.a;
    if (!has_backing) return vec4(color.rgb, alpha);
    vec4 both = mix(f == vec2(0.0) ? under(q) : BETWEEN(under, q, f), vec4(color.rgb, 1.0), alpha);
    return both.a > 0.0 ? unpremultiply(both) : vec4(color.rgb, 0.0);
}

vec4 effect(ivec2 p) {
    vec4 c = caption(p);
    float alpha = c.a * opacity;
#if INPUTS
    if (alpha == 0.0) return source_stored(p);
    return from_premultiplied(mix(source_premultiplied(p), vec4(painted(c).rgb, 1.0), alpha));
#else
    return STRAIGHT ? vec4(c.rgb, alpha) : vec4(c.rgb * alpha, alpha);
#endif
}
