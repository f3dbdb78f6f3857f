// Rings whose shapes and colours are sums of the features, so that pictures which look alike grow the same flower.
buffer features { float feature[]; };
uniform int features_rows;

// One of many directions in the features' space, as a number from -1 to 1.
float trait(int which) {
    float sum = 0.0;
    for (int i = 0; i < 8; i++) sum += feature[(8 * which + i) % features_rows];
    return tanh(sum / 8.0);
}

void mainImage(out vec4 o, vec2 at) {
    vec2 p = (2.0 * at - iResolution.xy) / iResolution.y;
    float angle = atan(p.y, p.x);
    vec3 light = vec3(0.02, 0.02, 0.05);
    for (int ring = 0; ring < 6; ring++) {
        float radius = 0.16 + 0.11 * float(ring), wobble = 0.0;
        for (int wave = 0; wave < 5; wave++) wobble += trait(8 * ring + wave) * cos(float(3 * wave + 3) * angle) / float(wave + 2);
        vec3 ink = 0.55 + 0.45 * vec3(trait(8 * ring + 5), trait(8 * ring + 6), trait(8 * ring + 7));
        light += ink * ink * 0.02 / (0.012 + abs(length(p) - radius * (1.0 + 0.35 * wobble)));
    }
    o = vec4(1.0 - exp(-light), 1.0);
}
