#pragma once

// From 0 to 1. Integers make it the same on every driver.
float hash(int n) {
    uint h = uint(n) * 0x9E3779B1u;
    h = (h ^ h >> 15) * 0x85EBCA77u;
    return float((h ^ h >> 13) >> 8) / 16777216.0;
}

float noise(float x) {
    int cell = int(floor(x));
    return mix(hash(cell), hash(cell + 1), smoothstep(0.0, 1.0, fract(x)));
}
