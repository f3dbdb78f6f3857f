// What some calls are renamed to. This stands before the user's code, which may hide the built-in functions.

// Spelled as for a compute shader, so that the compiler rounds both alike: hash functions magnify the last digit.
#if !defined(CF_COMPUTE) && !defined(CF_VERTEX)
#define gl_FragCoord vec4(vec2(uvec2(gl_FragCoord.xy)) + 0.5, 0.5, 1.0)
#endif

bool cf_dropped = false;

float cf_even_pow(float x, float n) { return pow(abs(x), n); }
float cf_odd_pow(float x, float n) { return sign(x) * pow(abs(x), n); }

// `texture2D`. Only a fragment shader takes a bias, and only mip levels, which need one, would show it.
vec4 cf_texture(sampler2D source, vec2 uv) { return texture(source, uv); }
#if defined(CF_COMPUTE) || defined(CF_VERTEX)
vec4 cf_texture(sampler2D source, vec2 uv, float bias) { return texture(source, uv); }
#else
vec4 cf_texture(sampler2D source, vec2 uv, float bias) { return texture(source, uv, bias); }
#endif
