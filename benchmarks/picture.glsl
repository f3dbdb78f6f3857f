// An opaque picture that changes with every frame: soft colours, drifting lamps with hard edges, and grain.
// It is cheap to draw, so that it hides none of the time of the nodes after it.
void mainImage(out vec4 colour, vec2 at) {
    vec2 place = at / iResolution.y + vec2(0.011, 0.004) * float(iFrame % 1000);
    vec3 ground = 0.42 + 0.33 * sin(vec3(3.1, 4.3, 2.3) * place.x + vec3(2.9, -1.7, 5.3) * place.y + vec3(0, 1, 2));
    vec2 from_lamp = fract(place * 4.0) - 0.5;
    uint hash = (uint(at.x) * 1973u + uint(at.y) * 9277u + uint(iFrame) * 26699u) * 2654435761u;
    hash = (hash ^ hash >> 15) * 2246822519u;
    vec3 grain = unpackUnorm4x8(hash).gba - 0.5;
    colour = vec4((dot(from_lamp, from_lamp) < 0.02 ? 0.8 + 0.2 * ground : ground) + 0.06 * grain, 1.0);
}
