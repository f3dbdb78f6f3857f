// A Gaussian along `AXIS` of a thumbnail, over the pixels that exist.
const float SIGMA = 3.0;
const int REACH = 9;

vec4 effect(ivec2 p) {
    vec4 sum = vec4(0.0);
    float total = 0.0;
    for (int i = -REACH; i <= REACH; i++) {
        ivec2 q = p + i * ivec2(1 - AXIS, AXIS);
        if (!inside(q, source_size)) continue;
        float weight = exp(-0.5 * float(i * i) / (SIGMA * SIGMA));
        sum += weight * source_stored(q);
        total += weight;
    }
    return sum / total;
}
