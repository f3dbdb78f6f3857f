// The input `$name`, from the top left. Outside it every channel is 0.
const ivec2 ${name}_size = ivec2($width, $height);
vec4 ${name}_stored(ivec2 p) { return texelFetch(${name}_sampler, ivec2(p.x, $height - 1 - p.y), 0); }
vec4 ${name}_straight(ivec2 p) {
    vec4 c = ${name}_stored(p);
    return $premultiplied ? unpremultiply(c) : c;
}
vec4 ${name}_premultiplied(ivec2 p) {
    vec4 c = ${name}_stored(p);
    return $straight ? premultiply(c) : c;
}
