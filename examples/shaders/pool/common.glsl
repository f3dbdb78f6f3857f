// Three numbers from 0 to 1. Integers make it the same on every driver.
vec3 hash(ivec2 p) {
    uint h = uint(p.x) * 0x9E3779B1u ^ uint(p.y) * 0x85EBCA77u;
    h = (h ^ h >> 15) * 0x2C1B3C6Du;
    h = (h ^ h >> 13) * 0x297A2D39u;
    return vec3(uvec3(h >> 2, h >> 12, h >> 22) & 1023u) / 1023.0;
}

// The water beside a pixel: x is its height, and y how fast that rises.
#define WATER(dx, dy) texelFetch(iChannel0, clamp(ivec2(fragCoord) + ivec2(dx, dy), ivec2(0), ivec2(iResolution) - 1), 0)
#define BEND (WATER(1, 0) + WATER(-1, 0) + WATER(0, 1) + WATER(0, -1) - 4.0 * WATER(0, 0))
