uniform vec2 sigma;

vec4 tap(ivec2 p, int offset) {
    p[AXIS] = at_edge(p[AXIS] + offset, source_size[AXIS]);
    return source_premultiplied(p);
}

// Along one axis, cut off at four standard deviations. The result is premultiplied.
vec4 gaussian(ivec2 p) {
    int reach = int(4.0 * sigma[AXIS] + 0.5);
    float falloff = -0.5 / max(sigma[AXIS] * sigma[AXIS], 1e-6), total = 1.0;
    vec4 sum = source_premultiplied(p);
    for (int i = 1; i <= reach; i++) {
        float weight = exp(falloff * float(i * i));
        sum += weight * (tap(p, -i) + tap(p, i));
        total += 2.0 * weight;
    }
    return sum / total;
}
