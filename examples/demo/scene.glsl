// Lamps circle a chrome ball above a wet floor.
const int LAMPS = 12;
const float TAU = 6.2831853, BALL = 0.8, LAMP = 0.045;
const vec3 CENTRE = vec3(0.0, 1.0, 0.0);
vec3 places[LAMPS], colours[LAMPS];

vec3 sky(vec3 way) {
    float height = max(way.y, 0.0);
    vec3 dusk = mix(vec3(0.9, 0.22, 0.10), vec3(0.10, 0.16, 0.5), smoothstep(-0.6, 0.9, way.x));
    return vec3(0.004, 0.006, 0.02) + dusk * (0.45 * exp(-22.0 * height) + 0.10 * exp(-4.0 * height));
}

// The lamps that a ray passes before `far`. Their edges are soft, `blur` wider for each unit of distance.
vec3 lamps(vec3 from, vec3 way, float far, float blur) {
    vec3 light = vec3(0.0);
    for (int i = 0; i < LAMPS; i++) {
        float along = dot(places[i] - from, way), width = LAMP + blur * abs(along);
        float miss = distance(from + way * along, places[i]) / width;
        float seen = smoothstep(0.0, 0.1, along) * smoothstep(0.0, 0.1, far - along);
        light += colours[i] * 60.0 * seen * (LAMP * LAMP) / (width * width) * exp(-3.0 * miss * miss);
    }
    return light;
}

// How much of the ball covers a ray, and how far away it is.
float ball(vec3 from, vec3 way, float blur, out float far) {
    float along = dot(CENTRE - from, way), miss = distance(from + way * along, CENTRE);
    far = along - sqrt(max(BALL * BALL - miss * miss, 0.0));
    return along < 0.0 ? 0.0 : 1.0 - smoothstep(BALL - blur * along * 2.0, BALL, miss);
}

vec3 ground(vec3 from, vec3 way, float blur) {
    if (way.y > -1e-4) return sky(way);
    float far = -from.y / way.y;
    vec3 at = from + way * far, lit = vec3(0.0);
    for (int i = 0; i < LAMPS; i++) lit += colours[i] * places[i].y / pow(distance(places[i], at), 3.0);
    vec2 joint = smoothstep(0.0, 0.02 + blur * far / -way.y, 0.5 - abs(fract(at.xz * 1.25) - 0.5));
    vec3 tiles = lit * 0.022 * mix(0.2, 1.0, joint.x * joint.y) * smoothstep(0.0, 1.2, length(at.xz));
    return tiles + sky(way * vec3(1, -1, 1)) * pow(1.0 + way.y, 6.0);
}

void mainImage(out vec4 colour, vec2 pixel) {
    for (int i = 0; i < LAMPS; i++) {
        float turn = float(i) / float(LAMPS) + iTime / 8.0, angle = TAU * turn;
        places[i] = CENTRE + vec3(1.9 * cos(angle), 0.5 * sin(2.0 * angle + TAU * iTime / 2.0), 1.9 * sin(angle));
        colours[i] = pow(0.55 + 0.45 * cos(TAU * (turn + vec3(0.5, 0.85, 0.1))), vec3(2.0));
    }
    float blur = 0.6 / iResolution.y, far;
    vec3 eye = vec3(0.0, 1.45, -5.4), way = normalize(vec3((pixel - 0.5 * iResolution.xy) / iResolution.y - vec2(0, 0.2), 1.25));
    vec3 light = ground(eye, way, blur);
    if (way.y < 0.0) {
        vec3 at = eye - way * eye.y / way.y, up = way * vec3(1, -1, 1);
        float hidden = ball(at, up, 0.03, far);
        light = light * (1.0 - 0.6 * hidden) + 0.035 * (1.0 - hidden) * lamps(at, up, 99.0, 0.02);
    }
    float covered = ball(eye, way, blur, far);
    if (covered > 0.0) {
        vec3 at = eye + way * far, bounce = reflect(way, normalize(at - CENTRE));
        light = mix(light, 0.9 * ground(at, bounce, 0.02) + 0.35 * lamps(at, bounce, 99.0, 0.03), covered);
    }
    colour = vec4(light + mix(lamps(eye, way, 99.0, blur), lamps(eye, way, far, blur), covered), 1.0);
}
