// Copies `source`. FLIP turns it upside down, STRETCH fits it to another size, STRAIGHTEN divides by alpha.

vec4 cf_pixel(vec2 at) {
#ifdef FLIP
    at.y = float(CF_SIZE.y) - at.y;
#endif
#ifdef STRETCH
    vec4 colour = texture(source, at / vec2(CF_SIZE));
#else
    vec4 colour = texelFetch(source, ivec2(at), 0);
#endif
#ifdef STRAIGHTEN
    if (colour.a > 0.0) colour.rgb /= colour.a;
#endif
    return colour;
}
