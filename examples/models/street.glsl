// A street corner that the camera drifts past: a stop sign, a clock and a traffic light. The picture is 1 high.
const float PI = 3.14159265;
vec3 colour;

void paint(float distance, vec3 ink) { colour = mix(ink, colour, smoothstep(-0.8, 0.8, distance * iResolution.y)); }

float box(vec2 p, vec2 reach) { vec2 q = abs(p) - reach; return length(max(q, 0.0)) + min(max(q.x, q.y), 0.0); }

float line(vec2 p, vec2 a, vec2 b) {
    return length(p - a - (b - a) * clamp(dot(p - a, b - a) / dot(b - a, b - a), 0.0, 1.0));
}

vec2 turned(float turns) { return vec2(sin(2.0 * PI * turns), cos(2.0 * PI * turns)); }

// Part of a circle, open towards the lower right.
float hook(vec2 p) { return p.x > 0.0 && p.y < 0.0 ? length(p - vec2(0.5, 0.0)) : abs(length(p) - 0.5); }

// The middle line of the word STOP, whose letters are 2 high.
float word(vec2 p) {
    vec2 s = p + vec2(2.25, 0.0), t = p + vec2(0.75, 0.0), o = p - vec2(0.75, 0.0), r = p - vec2(2.25, 0.0);
    float d = min(hook(s - vec2(0.0, 0.5)), hook(-s - vec2(0.0, 0.5)));
    d = min(d, min(line(t, vec2(-0.5, 1.0), vec2(0.5, 1.0)), line(t, vec2(0.0, 1.0), vec2(0.0, -1.0))));
    d = min(d, abs(line(o, vec2(0.0, -0.5), vec2(0.0, 0.5)) - 0.5));
    float bowl = max(abs(line(r, vec2(-1.0, 0.45), vec2(0.0, 0.45)) - 0.55), -0.5 - r.x);
    return min(d, min(bowl, line(r, vec2(-0.5, 1.0), vec2(-0.5, -1.0))));
}

void post(vec2 p, float width, vec3 ink) { paint(max(abs(p.x) - width, p.y), ink * (1.0 - 0.35 * p.x / width)); }

void stop_sign(vec2 p) {
    post(p, 0.009, vec3(0.55));
    float octagon = max(max(abs(p.x), abs(p.y)), (abs(p.x) + abs(p.y)) * 0.7071) - 0.17;
    paint(octagon, vec3(0.95));
    paint(octagon + 0.009, vec3(0.78, 0.07, 0.09) + 0.3 * p.y);
    paint(word(p / 0.046) * 0.046 - 0.0075, vec3(0.97));
}

void clock(vec2 p) {
    vec3 iron = vec3(0.07, 0.16, 0.13);
    post(p, 0.016, iron);
    paint(length(p) - 0.165, iron * (1.2 + 3.0 * p.y));
    paint(length(p) - 0.142, vec3(0.75, 0.6, 0.25));
    paint(length(p) - 0.135, vec3(0.96, 0.94, 0.87));
    for (int tick = 0; tick < 60; tick++) {
        vec2 along = turned(float(tick) / 60.0);
        bool hour = tick % 5 == 0;
        paint(line(p, along * (hour ? 0.098 : 0.119), along * 0.125) - (hour ? 0.004 : 0.001), vec3(0.08));
    }
    paint(line(p, vec2(0.0), 0.07 * turned(0.845 + iTime / 120.0)) - 0.0055, vec3(0.05));
    paint(line(p, vec2(0.0), 0.108 * turned(0.14 + iTime / 10.0)) - 0.004, vec3(0.05));
    paint(length(p) - 0.011, vec3(0.05));
}

void traffic_light(vec2 p) {
    post(p, 0.011, vec3(0.25));
    paint(box(p, vec2(0.06, 0.17)) - 0.015, vec3(0.85, 0.65, 0.1));
    paint(box(p, vec2(0.05, 0.16)) - 0.012, vec3(0.08));
    const vec3 lamps[3] = vec3[3](vec3(1.0, 0.15, 0.08), vec3(1.0, 0.7, 0.1), vec3(0.1, 1.0, 0.55));
    for (int lamp = 0; lamp < 3; lamp++) {
        vec2 q = p - vec2(0.0, 0.108 * float(1 - lamp));
        float lit = lamp == int(iTime) % 3 ? 1.0 : 0.25;
        paint(length(q - vec2(0.0, 0.006)) - 0.048, vec3(0.18));
        paint(length(q) - 0.04, lit * (lamps[lamp] + 0.5 * smoothstep(0.03, 0.0, length(q))));
    }
}

void mainImage(out vec4 o, vec2 at) {
    vec2 p = (at - 0.5 * iResolution.xy) / iResolution.y;
    float drift = 0.12 * sin(iTime);
    colour = mix(vec3(0.86, 0.9, 0.95), vec3(0.3, 0.52, 0.88), p.y + 0.45);
    for (int house = -7; house <= 7; house++) {
        float n = float(house);
        vec2 q = p - vec2(0.17 * n - 0.3 * drift, -0.5);
        float wall = box(q, vec2(0.075, 0.27 + 0.09 * sin(n * 2.4)));
        paint(wall, vec3(0.6, 0.62, 0.68) + 0.05 * sin(n * vec3(1.9, 2.0, 2.1)));
        paint(max(wall + 0.012, box(mod(q, 0.04) - 0.02, vec2(0.009, 0.012))), vec3(0.5, 0.56, 0.66));
    }
    paint(p.y + 0.44, vec3(0.3, 0.31, 0.33));
    stop_sign(p - vec2(-0.53 - drift, 0.08));
    clock(p - vec2(0.03 - 0.8 * drift, 0.17));
    traffic_light(p - vec2(0.55 - 1.2 * drift, 0.12));
    o = vec4(colour, 1.0);
}
