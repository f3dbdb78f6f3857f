// What `texture2D` becomes. It stands before the user's code, which may define a `texture` of its own.
// Only a fragment shader takes a bias, and only mip levels, which need one, would show it.

vec4 cf_texture(sampler2D source, vec2 uv) { return texture(source, uv); }
#if defined(CF_COMPUTE) || defined(CF_VERTEX)
vec4 cf_texture(sampler2D source, vec2 uv, float bias) { return texture(source, uv); }
#else
vec4 cf_texture(sampler2D source, vec2 uv, float bias) { return texture(source, uv, bias); }
#endif
