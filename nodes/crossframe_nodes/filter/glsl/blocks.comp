// One axis of a wide blur, from the moments. A thread gives RUN pixels, and the threads of a block share its work.
layout(local_size_x = LINES, local_size_y = RUNS) in;
layout(std430, binding = 0) restrict readonly buffer Moments { vec4 moments[]; };

// Blocks whose moments are asked for at once, so that the waits for them overlap.
const int BATCH = 3;

shared vec4 offered[RUNS][4][LINES];

mat4 moments_of(int block, int line) {
    mat4 found;
    for (int i = 0; i < 4; i++) found[i] = moments[moment_index(clamp(block, kept.x, kept.y), i, line)];
    return found;
}

// Adds what the block that lies `k` blocks into the reach gives to this one.
void add_block(inout mat4 sum, mat4 its_moments, int k) {
    for (int i = 0; i < 4; i++) add(sum, its_moments[i], whole[k][i]);
}

// Adds to `sum` what the threads from `first` to before `last`, on this line, have to offer.
void gather(inout mat4 sum, mat4 mine, int first, int last) {
    uvec2 me = gl_LocalInvocationID.xy;
    for (int i = 0; i < 4; i++) offered[me.y][i][me.x] = mine[i];
    barrier();
    for (int other = first; other < last; other++) {
        for (int i = 0; i < 4; i++) sum[i] += offered[other][i][me.x];
    }
    barrier();
}

// Adds one more pixel to an end of the reach, and gives what that end is worth at the output pixel `within` its block.
vec4 extend(inout mat4 end, int along, int line, vec4 weights, int within) {
    add(end, read(AXIS, along, first_line + line), weights);
    return end * basis[within];
}

void main() {
    int line = min(int(gl_GlobalInvocationID.x), line_count - 1), start = int(gl_GlobalInvocationID.y) * RUN;
    int shift = findLSB(block_size), block = start >> shift, within = start & (block_size - 1);
    int threads = block_size / RUN, rank = within / RUN;
    int count = 2 * block_reach >> shift, rest = 2 * block_reach & (block_size - 1);

    // This thread's share of what all the block's pixels reach: the whole blocks, and the rest after them.
    mat4 middle = mat4(0.0);
    int k = 1 + rank;
    for (; k + (BATCH - 1) * threads < count; k += BATCH * threads) {
        mat4 batch[BATCH];
        for (int i = 0; i < BATCH; i++) batch[i] = moments_of(block + k + i * threads, line);
        for (int i = 0; i < BATCH; i++) add_block(middle, batch[i], k + i * threads);
    }
    for (; k < count; k += threads) add_block(middle, moments_of(block + k, line), k);
    for (int pair = 0; pair < min(RUN, rest - within); pair += 2) {
        int along = start + block_reach - rest + pair;
        for (int i = 0; i < 2; i++) add(middle, read(AXIS, along + i, first_line + line), remaining[within + pair + i]);
    }

    // The ends of the reach. Each is summed towards the end, so nothing is ever subtracted.
    vec4 sums[RUN];
    mat4 left = mat4(0.0), right = mat4(0.0);
    EACH(back, const int i = RUN - 1 - back;
        sums[i] = extend(left, start - block_reach + i, line, leaving[within + i], within + i))
    int me = int(gl_LocalInvocationID.y);
    mat4 total = middle;
    if (threads > 1) gather(total, middle + left, me + 1, me - rank + threads);
    EACH(i, sums[i] += extend(right, start + block_reach + i, line, entering[within + i], within + i))
    if (threads > 1) gather(total, middle + right, me - rank, me);

    if (gl_GlobalInvocationID.x >= uint(line_count)) return;
    EACH(i, write(AXIS, start + i, first_line + line, sums[i] + total * basis[within + i]))
}
