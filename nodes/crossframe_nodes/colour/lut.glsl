uniform float strength;

vec4 effect(ivec2 p) {
    vec4 c = source_straight(p);
    vec3 graded = transform(c.rgb);
    return from_straight(vec4(strength == 1.0 ? graded : mix(c.rgb, graded, strength), c.a));
}
