// `back` takes a point of the output to one of the input, and `depth` gives its third coordinate's inverse from there.
uniform mat3 back;
uniform vec3 depth;
uniform vec2 corners[4];
uniform bool is_shown, has_thumbnail;

// Past this many of the input's pixels to one of the output, the thumbnail stands in.
const float MOST_PIXELS = 1024.0;

// The squares of how far a pixel reaches in a picture, as a matrix. It is at least one pixel in every direction.
mat2 reach_of(mat2 steps) {
    mat2 squares = steps * transpose(steps);
    float mean = 0.5 * (squares[0][0] + squares[1][1]), spread = length(vec2(squares[0][0] - mean, squares[0][1]));
    float longer = mean + spread, shorter = mean - spread;
    if (longer <= 1.0001) return mat2(1.0);
    if (shorter >= 1.0) return squares;
    return mat2(1.0) + (squares - mat2(shorter)) * ((longer - 1.0) / (longer - shorter));
}

// The mean under a tent that is sheared to that reach. Where the picture does not shrink, this is bilinear.
vec4 filtered(vec2 at, mat2 reach, bool is_small) {
    ivec2 last = (is_small ? thumbnail_size : source_size) - 1;
    at = clamp(at - 0.5, vec2(0.0), vec2(last));
    float shear = reach[0][1] / reach[1][1], total = 0.0;
    vec2 radius = sqrt(max(vec2(reach[0][0] - shear * reach[0][1], reach[1][1]), 1.0));
    vec4 sum = vec4(0.0);
    for (int y = max(int(floor(at.y - radius.y)) + 1, 0); y <= min(int(ceil(at.y + radius.y)) - 1, last.y); y++) {
        float down = float(y) - at.y, middle = at.x + shear * down;
        for (int x = max(int(floor(middle - radius.x)) + 1, 0); x <= min(int(ceil(middle + radius.x)) - 1, last.x); x++) {
            vec2 tents = max(1.0 - abs(vec2(float(x) - middle, down)) / radius, 0.0);
            sum += tents.x * tents.y * (is_small ? thumbnail_stored(ivec2(x, y)) : source_premultiplied(ivec2(x, y)));
            total += tents.x * tents.y;
        }
    }
    return sum / max(total, 1e-12);
}

vec4 effect(ivec2 p) {
    float sum = 0.0;
    for (int i = 0; i < 4; i++) sum += swept(corners[i] - vec2(p), corners[(i + 1) & 3] - vec2(p));
    float share = is_shown ? covered(sum) : 0.0;
    if (share == 0.0) return vec4(0.0);
    // The middle of a pixel on the edge may lie outside the picture, and even beyond its horizon.
    vec3 place = back * vec3(vec2(p) + 0.5, 1.0);
    vec2 at = clamp(place.xy / max(place.z, 1e-12), vec2(0.0), vec2(source_size));
#if NEAREST
    return share < 0.5 ? vec4(0.0) : source_stored(min(ivec2(at + 1.0 / 512.0), source_size - 1));
#else
    mat2 steps = mat2(back[0].xy - at * back[0].z, back[1].xy - at * back[1].z) * dot(depth, vec3(at, 1.0));
    mat2 reach = reach_of(steps);
    bool is_small = has_thumbnail && max(determinant(reach), max(reach[0][0], reach[1][1])) > MOST_PIXELS * MOST_PIXELS;
    if (is_small) {
        vec2 scale = vec2(thumbnail_size) / vec2(source_size);
        at *= scale;
        reach = reach_of(mat2(steps[0] * scale, steps[1] * scale));
    }
    return from_premultiplied(share * filtered(at, reach, is_small));
#endif
}
