vec4 effect(ivec2 p) { return from_premultiplied(gaussian(p)); }
