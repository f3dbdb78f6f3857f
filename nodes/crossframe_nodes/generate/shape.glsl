// `corner` and `size` are the box round the shape. Positions count from that corner, and depths from the edge inwards.
uniform vec2 corner, size;
uniform vec4 color, outline_color;
uniform float radius, outline, feather, opacity;

// 0 for an edge that only a pixel's own width softens, and 1 for a feathered one.
float softness() { return clamp(feather - 1.0, 0.0, 1.0); }

// The coverage at this depth behind a straight edge.
float ramp(float depth) {
    float t = clamp(0.5 + depth / max(feather, 1.0), 0.0, 1.0);
    return t + softness() * (t * t * (3.0 - 2.0 * t) - t);
}

#ifdef POLYGON
uniform vec2 points[MAX_POINTS];
uniform int count;

// The coverage of the whole shape, and of the part within its outline.
vec2 coverage(vec2 at) {
    float sum = 0.0, nearest = 1e30;
    bool is_inside = false;
    vec2 a = points[count - 1] - at;
    for (int i = 0; i < count; i++) {
        vec2 b = points[i] - at, along = b - a;
        vec2 away = a + along * clamp(-dot(a, along) / max(dot(along, along), 1e-12), 0.0, 1.0);
        nearest = min(nearest, dot(away, away));
        if ((a.y > 0.0) != (b.y > 0.0) && (a.x * b.y > a.y * b.x) == (b.y > 0.0)) is_inside = !is_inside;
        sum += swept(a + 0.5, b + 0.5);
        a = b;
    }
    float depth = is_inside ? sqrt(nearest) : -sqrt(nearest), whole = mix(covered(sum), ramp(depth), softness());
    return vec2(whole, outline > 0.0 ? min(whole, ramp(depth - outline)) : whole);
}
#else

// `away` is from the middle, and `reach` is half of the size.
float depth_at(vec2 away, vec2 reach) {
#ifdef ELLIPSE
    // Each step takes the point of the edge that would be nearest if it kept the curvature that it has at the last.
    reach = max(reach, 1e-3);
    vec2 turn = vec2(sqrt(0.5)), evolute = (reach * reach - reach.yx * reach.yx) / reach;
    for (int i = 0; i < 4; i++) {
        vec2 centre = evolute * turn * turn * turn, outwards = away - centre;
        vec2 on_edge = centre + outwards * (distance(reach * turn, centre) / max(length(outwards), 1e-6));
        turn = normalize(clamp(on_edge / reach, 1e-9, 1.0));
    }
    return distance(away, reach * turn) * sign(1.0 - length(away / reach));
#else
    float bend = min(radius, min(reach.x, reach.y));
    vec2 past = away - reach + bend;
    return bend - length(max(past, 0.0)) - min(max(past.x, past.y), 0.0);
#endif
}

// The coverage of a box, which is exact however thin it is.
float box(vec2 away, vec2 reach) {
    reach = max(reach, 0.0);
    return (ramp(reach.x - away.x) - ramp(-reach.x - away.x)) * (ramp(reach.y - away.y) - ramp(-reach.y - away.y));
}

vec2 coverage(vec2 at) {
    vec2 reach = 0.5 * size, away = abs(at - reach), boxes = vec2(box(away, reach), box(away, reach - outline));
#ifdef RECTANGLE
    if (radius == 0.0) return boxes;
#endif
    float depth = depth_at(away, reach);
    return min(boxes, vec2(ramp(depth), ramp(depth - outline)));
}
#endif

// What is drawn at a pixel, premultiplied.
vec4 paint(ivec2 p) {
    vec2 at = vec2(p) + 0.5 - corner;
    if (any(greaterThan(abs(at - 0.5 * size), 0.5 * (size + max(feather, 1.0))))) return vec4(0.0);
    vec2 shares = opacity * coverage(at);
    vec4 fill = premultiply(painted(color)), line = premultiply(painted(outline_color));
    return shares[0] * fill + (shares[0] - shares[1]) * (line - line.a * fill);
}

vec4 effect(ivec2 p) {
    vec4 front = paint(p);
#if INPUTS
    if (front.a == 0.0) return source_stored(p);
    return from_premultiplied(front + (1.0 - front.a) * source_premultiplied(p));
#else
    return from_premultiplied(front);
#endif
}
