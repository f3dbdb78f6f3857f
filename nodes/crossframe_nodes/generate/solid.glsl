uniform vec4 color;

vec4 effect(ivec2 p) { return color; }
