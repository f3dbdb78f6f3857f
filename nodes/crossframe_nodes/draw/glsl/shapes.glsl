// Where vertices and points lie. The rasteriser and the atomics both use this, and so cover the same pixels.
uniform vec3 eye;
uniform mat4 to_pixels;
uniform float cf_point_size;

// Pixels from the top left and a depth that falls from 1 to 0, all times w. False for a position that is not finite.
bool locate(uint vertex, out vec4 place) {
    vec3 position = POSITION(vertex);
#if CAMERA
    precise vec3 p = position - eye;
    precise vec4 projected = to_pixels[0] * p.x + to_pixels[1] * p.y + to_pixels[2] * p.z + to_pixels[3];
    place = projected;
#else
    place = vec4(position.xy, 0.5, 1.0);
#endif
    return all(lessThan(floatBitsToUint(abs(position)), uvec3(floatBitsToUint(1e15))));
}

struct Point {
    ivec4 box;   // the first pixel, and the one after the last
    ivec3 disc;  // the centre and the diameter, in sixteenths of a pixel
    float depth;
};

bool find_point(uint primitive, out Point point) {
    vec4 place;
    if (!cf_exists(primitive) || !locate(cf_vertex(primitive, 0u), place)) return false;
    precise float size = POINT_SIZE(cf_vertex(primitive, 0u)) * cf_point_size;
#if CAMERA
    if (place.w <= 0.0 || place.z < 0.0 || place.z > place.w) return false;
    precise vec3 at = place.xyz / place.w;
#else
    vec3 at = place.xyz;
#endif
    if (isnan(size) || size <= 0.0 || !all(lessThan(abs(at.xy), vec2(1e6)))) return false;
    point.disc = ivec3(floor(vec3(at.xy, clamp(size, 1.0, 2048.0)) * 16.0));
    ivec4 edges = 2 * point.disc.xyxy + ivec4(-1, -1, 1, 1) * point.disc.z;
    point.box = clamp((edges + 16) >> 5, ivec4(0), SIZE.xyxy);
    point.depth = abs(at.z);
    return all(lessThan(point.box.xy, point.box.zw));
}

// For a pixel inside the point's box. The smallest disc still reaches the nearest pixel's centre.
bool covers(ivec3 disc, ivec2 pixel) {
    ivec2 away = 16 * pixel + 8 - disc.xy;
    return ROUND == 0 || away.x * away.x + away.y * away.y <= max(disc.z * disc.z / 4, 128);
}

vec4 paint_of(uint primitive, uint corner) { return cf_paint(COLOUR(cf_vertex(primitive, corner))); }
