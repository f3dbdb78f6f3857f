// Turns a frame upside down. GStreamer's alpha is straight.
vec4 cf_pixel(vec2 p) {
    vec4 colour = texelFetch(source, ivec2(p.x, CF_SIZE.y - 1 - int(p.y)), 0);
#ifdef UNPREMULTIPLY
    if (colour.a > 0.0) colour.rgb /= colour.a;
#endif
    return colour;
}
