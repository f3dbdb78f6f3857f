// What the two passes of a wide blur share. `_blocks.py` describes the method, and fills the tables.

layout(std140, binding = 0) uniform Tables {
    vec4 basis[RUN * RUNS], leaving[RUN * RUNS], remaining[RUN * RUNS], entering[RUN * RUNS];
    mat4 whole[MOST_BLOCKS];
};

// Block j has `block_size` pixels from j * block_size - block_reach on.
uniform int block_size, block_reach;
// The first and the last block that have moments. Those beyond are the same as these.
uniform ivec2 kept;
// The first of the lines that `moments` holds now, and how many it holds.
uniform int first_line, line_count;

int moment_index(int block, int moment, int line) { return ((block - kept.x) * 4 + moment) * line_count + line; }

// A matrix here has a column for each of the four polynomials, and a row for each channel.
void add(inout mat4 sum, vec4 pixel, vec4 weights) {
    for (int i = 0; i < 4; i++) sum[i] = fma(pixel, vec4(weights[i]), sum[i]);
}
