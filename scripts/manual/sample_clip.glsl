// A balloon drifts over hills. Lengths are in frame heights, from the bottom left.
float hash(vec2 p) { return fract(sin(dot(p, vec2(41.3, 289.1))) * 15731.7); }

float noise(vec2 p) {
    vec2 cell = floor(p), f = smoothstep(0.0, 1.0, fract(p));
    return mix(mix(hash(cell), hash(cell + vec2(1, 0)), f.x), mix(hash(cell + vec2(0, 1)), hash(cell + 1.0), f.x), f.y);
}

float rough(vec2 p) {
    float sum = 0.0;
    for (float scale = 1.0; scale < 40.0; scale *= 2.0) sum += noise(p * scale + scale) / scale;
    return sum / 2.0;
}

vec3 land(vec2 p) {
    vec3 colour = mix(vec3(0.93, 0.92, 0.80), vec3(0.25, 0.52, 0.86), smoothstep(0.4, 1.05, p.y));
    float cloud = smoothstep(0.52, 0.75, rough(vec2(1.8 * p.x + 0.04 * iTime, 6.0 * p.y)));
    colour = mix(colour, vec3(1.0, 0.98, 0.95), 0.85 * cloud * smoothstep(0.5, 0.7, p.y));
    for (float layer = 0.0; layer < 4.0; layer++) {
        float x = p.x + 0.008 * (layer + 1.0) * iTime, near = layer / 3.0;
        float top = mix(0.42, 0.33, near) + mix(0.3, 0.07, near) * rough(vec2(2.2 * x, 7.0 * layer + 3.0));
        if (layer > 1.0) top += 0.035 * near * noise(vec2(floor(70.0 * x), layer)) * (1.0 - abs(2.0 * fract(70.0 * x) - 1.0));
        vec3 hill = mix(vec3(0.56, 0.66, 0.80), vec3(0.07, 0.24, 0.18), near);
        hill = mix(hill, vec3(0.85, 0.88, 0.82), (1.0 - 0.8 * near) * smoothstep(0.0, 0.35, top - p.y));
        if (p.y < top) colour = hill;
    }
    if (p.y < 0.34) {
        vec2 ground = vec2(p.x - 0.9, 1.0) / (0.42 - p.y);
        colour = mix(vec3(0.22, 0.42, 0.15), vec3(0.55, 0.68, 0.27), rough(1.5 * ground + vec2(0.25 * iTime, 0.0)));
    }
    return colour;
}

vec3 scene(vec2 p) {
    vec3 colour = land(p);
    vec2 q = (p - vec2(0.4 + 0.3 * iTime, 0.62 + 0.04 * iTime)) / 0.085;
    float half_width = q.y > -0.45 ? sqrt(max(1.0 - q.y * q.y, 0.0)) : 0.893 + 0.74 * (q.y + 0.45);
    if (q.y > -1.35 && abs(q.x) < half_width) {
        float across = q.x / half_width, stripe = step(0.5, fract(1.6 * asin(across) + 0.25));
        colour = mix(vec3(0.95, 0.13, 0.10), vec3(1.0, 0.45, 0.08), stripe) * (0.9 - 0.15 * across + 0.05 * q.y);
    }
    bool is_rope = q.y < -1.35 && q.y > -1.62 && abs(abs(q.x) - 0.17) < 0.02;
    if (is_rope || all(lessThan(abs(q + vec2(0.0, 1.72)), vec2(0.19, 0.13)))) colour = vec3(0.22, 0.17, 0.13);
    return colour;
}

void mainImage(out vec4 colour, vec2 pixel) {
    colour = vec4(0.0);
    for (int i = 0; i < 9; i++) colour += vec4(scene((pixel + vec2(i % 3 - 1, i / 3 - 1) / 3.0) / iResolution.y), 1.0) / 9.0;
}
