uniform vec4 colors[2];
uniform ivec2 shift;
uniform int cell, index;

vec3 bars(ivec2 p) {
    int bar = p.x * 8 / CF_SIZE.x;
    return 0.75 * vec3(equal(ivec3(bar) & ivec3(2, 4, 1), ivec3(0)));
}

vec3 card(ivec2 p) {
    int band = p.y * 8 / CF_SIZE.y;
    if (band < 5) return bars(p);
    if (band < 7) return vec3(float(p.x) / float(max(CF_SIZE.x - 1, 1)));
    return vec3(index >> (15 - p.x * 16 / CF_SIZE.x) & 1);
}

float zone_plate(ivec2 p) {
    // The phase is pi r^2 / side. In whole numbers it can be brought into one turn with no loss.
    ivec2 twice = 2 * p + 1 - CF_SIZE;
    int turn = 8 * max(CF_SIZE.x, CF_SIZE.y);
    return 0.5 + 0.5 * cos(2.0 * PI * float((twice.x * twice.x + twice.y * twice.y) % turn) / float(turn));
}

vec4 effect(ivec2 p) {
    p += shift;
#if defined(PATTERN_CHECKER)
    return colors[(p.x / cell + p.y / cell) & 1];
#elif defined(PATTERN_GRID)
    return colors[int(p.x % cell == 0 || p.y % cell == 0)];
#elif defined(PATTERN_ZONE_PLATE)
    return mix(colors[0], colors[1], zone_plate(p % CF_SIZE));
#elif defined(PATTERN_BARS)
    return vec4(bars(p % CF_SIZE), 1.0);
#else
    return vec4(card(p % CF_SIZE), 1.0);
#endif
}
