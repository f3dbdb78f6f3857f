// A gl-transitions file: slats turn over one after another, and each has the next picture on its back.
uniform int slats; // = 9
uniform float stagger; // = 0.6
uniform vec3 gap; // = vec3(0.04, 0.03, 0.08)

vec4 transition(vec2 uv) {
    float count = float(slats), middle = (floor(uv.x * count) + 0.5) / count;
    float angle = 3.14159265 * smoothstep(0.0, 1.0, progress * (1.0 + stagger) - middle * stagger);

    // Where the line of sight meets the turned slat, from -0.5 to 0.5 across it.
    float across = (uv.x - middle) * count / max(abs(cos(angle)), 0.001);
    float depth = across * sin(angle) * sign(cos(angle));
    vec2 at = vec2(middle + across / count, 0.5 + (uv.y - 0.5) * (1.0 + 0.12 * sin(angle) + 0.2 * depth));

    vec4 face = cos(angle) > 0.0 ? getFromColor(at) : getToColor(at);
    face.rgb *= 1.0 - 0.25 * sin(angle) - 0.5 * depth;
    float soft = 0.001 + 0.04 * sin(angle);
    float inside = smoothstep(-soft, 0.0, min(0.5 - abs(across), 4.0 * (0.5 - abs(at.y - 0.5))));
    return mix(vec4(gap, 1.0), face, inside);
}
