// In place of a texture that a member would have filled: a fetch computes the pixel, as it would have been stored.
struct ${maker}Link { int unused; };
const ${maker}Link $name = ${maker}Link(0);
vec4 cf_texelFetch(${maker}Link source, ivec2 p, int level) {
    if (any(greaterThanEqual(uvec2(p), uvec2(CF_SIZE)))) return vec4(0.0);
    vec4 c = ${maker}effect(ivec2(p.x, CF_SIZE.y - 1 - p.y));
    c = cf_opaque($stored);
    return $channels;
}
