// What a gl-transitions file may call.

uniform float cf_progress;

vec4 getFromColor(vec2 uv) { return texture(cf_from, uv); }
vec4 getToColor(vec2 uv) { return texture(cf_to, uv); }

vec4 cf_whole(sampler2D source, vec2 at) {
    return textureSize(source, 0) == CF_SIZE ? texelFetch(source, ivec2(at), 0) : texture(source, at / vec2(CF_SIZE));
}

// The specification demands the plain inputs at 0 and 1. Many transitions miss them, by a soft edge or a division by
// zero, which would show in every frame before and after the transition.
bool cf_at_an_end(vec2 at, out vec4 colour) {
    colour = vec4(0.0);
    if (cf_progress <= 0.0) colour = cf_whole(cf_from, at);
    if (cf_progress >= 1.0) colour = cf_whole(cf_to, at);
    return cf_progress <= 0.0 || cf_progress >= 1.0;
}
