#if CF_CORNERS == 1
flat in vec4 paint;
flat in ivec3 disc;
flat in float depth;
#else
in vec4 paint;
#endif
layout(location = 0) out vec4 target;

void main() {
#if CF_CORNERS == 1
    if (!covers(disc, ivec2(gl_FragCoord.x, SIZE.y - 1 - int(gl_FragCoord.y)))) discard;
#if DEPTH
    gl_FragDepth = depth;
#endif
#endif
#if DEPTH
    if (paint.a == 0.0) discard;  // what cannot be seen hides nothing
#endif
#ifdef CF_GATHER_COUNT
    target = vec4(1.0);
#else
    target = paint;
#endif
}
