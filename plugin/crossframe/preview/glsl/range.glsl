// The least and the greatest finite value in this pixel's share of the picture.
vec4 cf_pixel(vec2 at) {
    ivec2 size = textureSize(picture, 0);
    float least = 3e38, most = -3e38;
    for (int y = int(at.y); y < size.y; y += CF_SIZE.y)
        for (int x = int(at.x); x < size.x; x += CF_SIZE.x) {
            vec3 c = texelFetch(picture, ivec2(x, y), 0).rgb;
            if (any(isnan(c)) || any(isinf(c))) continue;
            least = min(least, min(c.r, min(c.g, c.b)));
            most = max(most, max(c.r, max(c.g, c.b)));
        }
    return vec4(least, most, 0.0, 0.0);
}
