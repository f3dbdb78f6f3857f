/*{
    "ISFVSN": "2",
    "DESCRIPTION": "Draws over a picture with lights that leave glowing trails.",
    "INPUTS": [
        {"NAME": "inputImage", "TYPE": "image"},
        {"NAME": "centre", "TYPE": "point2D", "DEFAULT": [0.5, 0.5]},
        {"NAME": "tint", "TYPE": "color", "DEFAULT": [1.0, 0.45, 0.12, 1.0]},
        {"NAME": "memory", "TYPE": "float", "DEFAULT": 0.96, "MIN": 0.0, "MAX": 1.0},
        {"NAME": "figure", "TYPE": "long", "DEFAULT": 2, "VALUES": [2, 4], "LABELS": ["Trefoil", "Star"]}
    ],
    "PASSES": [
        {"TARGET": "trails", "PERSISTENT": true, "FLOAT": true},
        {"TARGET": "wide", "FLOAT": true, "WIDTH": "floor($WIDTH / 2)", "HEIGHT": "floor($HEIGHT / 2)"},
        {}
    ]
}*/

vec2 pen(float time, float lead) {
    float turn = 1.5 * time + lead, loop = -float(figure) * turn;
    return 0.26 * vec2(cos(turn), sin(turn)) + 0.17 * vec2(cos(loop + lead), sin(loop + lead));
}

// The light that one pen leaves at `p` between the last frame and this one.
float stroke(vec2 p, float lead) {
    vec2 from = pen(TIME - TIMEDELTA, lead), along = pen(TIME, lead) - from;
    float gap = distance(p, from + along * clamp(dot(p - from, along) / (dot(along, along) + 1e-9), 0.0, 1.0));
    return 3.0 * exp(-gap * gap / 0.00004);
}

#define BLUR(image, step) \
    for (float i = -10.0; i <= 10.0; i++) \
        glow += IMG_NORM_PIXEL(image, isf_FragNormCoord + i * 0.007 * step).rgb * exp(-i * i / 40.0) / 11.0

void main() {
    vec2 aspect = vec2(RENDERSIZE.x / RENDERSIZE.y, 1.0);
    vec3 glow = vec3(0.0);
    if (PASSINDEX == 0) {
        vec2 p = (isf_FragNormCoord - centre) * aspect;
        vec3 fresh = tint.rgb * stroke(p, 0.0) + tint.bgr * stroke(p, 2.1) + tint.rbg * stroke(p, 4.2);
        gl_FragColor = vec4(max(IMG_THIS_PIXEL(trails).rgb * memory, fresh), 1.0);
    } else if (PASSINDEX == 1) {
        BLUR(trails, vec2(1.0 / aspect.x, 0.0));
        gl_FragColor = vec4(glow, 1.0);
    } else {
        BLUR(wide, vec2(0.0, 1.0));
        vec4 picture = IMG_THIS_PIXEL(inputImage);
        vec3 light = IMG_THIS_PIXEL(trails).rgb + 2.5 * glow;
        gl_FragColor = vec4(1.0 - (1.0 - picture.rgb) * exp(-light), picture.a);
    }
}
