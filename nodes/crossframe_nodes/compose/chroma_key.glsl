uniform vec4 color;
uniform float tolerance, softness, spill;
// The channels that make the screen's colour.
uniform bvec3 strong;

float brightest(vec3 c) { return max(c.r, max(c.g, c.b)); }

// Of the colour at full brightness, so that shadows on the screen match it too. Near black that would be only noise.
vec2 tint_of(vec3 c) { return chroma(c) / max(brightest(c), 0.5 * brightest(color.rgb)); }

vec4 effect(ivec2 p) {
    vec4 c = source_straight(p);
    float away = distance(tint_of(c.rgb), tint_of(color.rgb)) / max(length(tint_of(color.rgb)), 1e-6);
    c.a *= clamp((away - tolerance) / max(softness, 1e-6), 0.0, 1.0);
    vec3 own = mix(vec3(1e30), c.rgb, strong), rest = mix(c.rgb, vec3(-1e30), strong);
    float excess = -brightest(-own) - brightest(rest);
    c.rgb -= spill * max(excess, 0.0) * vec3(strong);
    return from_straight(c);
}
