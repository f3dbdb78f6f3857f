uniform float share;

vec4 effect(ivec2 p) {
    if (share == 0.0) return first_stored(p);
    return from_premultiplied(mix(first_premultiplied(p), second_premultiplied(p), share));
}
