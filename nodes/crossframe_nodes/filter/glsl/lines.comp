// One axis, tap by tap.
layout(local_size_x = LINES, local_size_y = RUNS) in;

vec4 tap(int axis, int along, int line) { return read(axis, along, line); }

void main() {
    int line = int(gl_GlobalInvocationID.x), start = int(gl_GlobalInvocationID.y) * RUN;
    if (line >= size[1 - AXIS] || start >= size[AXIS]) return;
    convolve(AXIS, start, line);
    EACH(i, write(AXIS, start + i, line, sums[i]))
}
