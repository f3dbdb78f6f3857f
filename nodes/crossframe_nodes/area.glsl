// How much of a pixel a polygon covers, exactly: `covered` of the sum of `swept` over its edges.

// The area of the pixel to the left of an edge, signed by its direction. The ends count from the pixel's top left.
float swept(vec2 a, vec2 b) {
    vec2 y = clamp(vec2(a.y, b.y), 0.0, 1.0);
    if (y[0] == y[1]) return 0.0;
    vec2 x = a.x + (b.x - a.x) * (y - a.y) / (b.y - a.y);
    float low = min(x[0], x[1]), high = max(x[0], x[1]), first = clamp(low, 0.0, 1.0), last = clamp(high, 0.0, 1.0);
    float under = 0.5 * (last - first) * (last + first) + max(high - max(low, 1.0), 0.0);
    return (y[1] - y[0]) * (high - low < 1e-4 ? first : under / (high - low));
}

// By the even-odd rule. What rounding leaves of nothing, or takes from the whole, is put right.
float covered(float sum) {
    float area = abs(sum - 2.0 * round(0.5 * sum));
    return area < 1e-5 ? 0.0 : area > 1.0 - 1e-5 ? 1.0 : area;
}
