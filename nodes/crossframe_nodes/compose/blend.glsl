// The blend modes of the W3C's Compositing and Blending, on straight colour: `b` is behind and `f` in front.

vec3 screen(vec3 b, vec3 f) { return b + f - min(b, 1.0) * min(f, 1.0); }
vec3 hard_light(vec3 b, vec3 f) { return mix(screen(b, 2.0 * f - 1.0), 2.0 * b * f, lessThanEqual(f, vec3(0.5))); }
vec3 dodge(vec3 b, vec3 f) { return min(max(b, 0.0) / max(1.0 - f, 1e-20), 1.0); }

vec3 soft_light(vec3 b, vec3 f) {
    vec3 lifted = mix(sqrt(max(b, 0.0)), ((16.0 * b - 12.0) * b + 4.0) * b, lessThanEqual(b, vec3(0.25)));
    return b + (2.0 * f - 1.0) * mix(lifted - b, b * (1.0 - b), lessThanEqual(f, vec3(0.5)));
}

float least(vec3 c) { return min(c.r, min(c.g, c.b)); }
float most(vec3 c) { return max(c.r, max(c.g, c.b)); }
float luminosity(vec3 c) { return dot(c, vec3(0.3, 0.59, 0.11)); }

vec3 with_luminosity_of(vec3 c, vec3 other) {
    float level = clamp(luminosity(other), 0.0, 1.0);
    c += level - luminosity(c);
    float low = least(c), high = most(c);
    if (low < 0.0) c = level + (c - level) * level / (level - low);
    if (high > 1.0) c = level + (c - level) * (1.0 - level) / (high - level);
    return c;
}

vec3 with_saturation_of(vec3 c, vec3 other) {
    float range = most(c) - least(c);
    return range > 1e-6 ? (c - least(c)) * (most(other) - least(other)) / range : vec3(0.0);
}

vec3 blend(vec3 b, vec3 f) {
#if defined(MODE_ADD)
    return b + f;
#elif defined(MODE_SUBTRACT)
    return max(b - f, 0.0);
#elif defined(MODE_MULTIPLY)
    return b * f;
#elif defined(MODE_SCREEN)
    return screen(b, f);
#elif defined(MODE_OVERLAY)
    return hard_light(f, b);
#elif defined(MODE_DARKEN)
    return min(b, f);
#elif defined(MODE_LIGHTEN)
    return max(b, f);
#elif defined(MODE_COLOR_DODGE)
    return dodge(b, f);
#elif defined(MODE_COLOR_BURN)
    return 1.0 - min(max(1.0 - b, 0.0) / max(f, 1e-20), 1.0);
#elif defined(MODE_HARD_LIGHT)
    return hard_light(b, f);
#elif defined(MODE_SOFT_LIGHT)
    return soft_light(b, f);
#elif defined(MODE_DIFFERENCE)
    return abs(b - f);
#elif defined(MODE_EXCLUSION)
    return b + f - 2.0 * b * f;
#elif defined(MODE_HUE)
    return with_luminosity_of(with_saturation_of(f, b), b);
#elif defined(MODE_SATURATION)
    return with_luminosity_of(with_saturation_of(b, f), b);
#elif defined(MODE_COLOR)
    return with_luminosity_of(f, b);
#elif defined(MODE_LUMINOSITY)
    return with_luminosity_of(b, f);
#else
    return f;
#endif
}
