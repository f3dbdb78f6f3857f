// A red balloon drifts over hills while the light comes and goes. Lengths are in heights of the frame.
float edge(float distance) { return clamp(0.5 - distance * iResolution.y, 0.0, 1.0); }

void mainImage(out vec4 colour, vec2 at) {
    vec2 p = at / iResolution.y;
    vec3 scene = mix(vec3(0.85, 0.9, 0.95), vec3(0.3, 0.55, 0.9), p.y);
    for (float hill = 0.0; hill < 4.0; hill++) {
        float height = 0.5 - 0.11 * hill + 0.06 * sin(p.x * (4.0 + hill) + 2.0 * hill) + 0.015 * sin(p.x * 17.0 + hill);
        scene = mix(scene, mix(vec3(0.5, 0.68, 0.72), vec3(0.12, 0.4, 0.16), hill / 3.0), edge(p.y - height));
    }

    vec2 q = p - vec2(0.89 - 0.6 * cos(iTime * 1.57), 0.58 + 0.14 * sin(iTime * 3.14));
    float cord = max(abs(q.x - 0.006 * sin(q.y * 60.0)) - 0.002, abs(q.y + 0.12) - 0.06);
    scene = mix(scene, vec3(0.95), edge(cord));
    vec3 red = vec3(0.9, 0.15, 0.1) * (1.05 - 4.0 * distance(q, vec2(-0.025, 0.03)));
    scene = mix(scene, red, edge(length(q * vec2(1.15, 1.0)) - 0.075));

    colour = vec4(scene * (0.68 + 0.32 * cos(iTime * 2.0)), 1.0);
}
