// The four moments of each block.
layout(local_size_x = LINES, local_size_y = RUNS) in;
layout(std430, binding = 0) restrict writeonly buffer Moments { vec4 moments[]; };

void main() {
    int line = int(gl_GlobalInvocationID.x), block = kept.x + int(gl_GlobalInvocationID.y);
    if (line >= line_count || block > kept.y) return;
    mat4 sum = mat4(0.0);
    for (int run = 0; run < block_size; run += RUN) {
        int start = block * block_size - block_reach + run;
        EACH(i, add(sum, read(AXIS, start + i, first_line + line), basis[run + i]))
    }
    for (int i = 0; i < 4; i++) moments[moment_index(block, i, line)] = sum[i];
}
