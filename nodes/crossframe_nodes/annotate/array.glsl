// The array `$name`, whatever its type, as floats in C order.
layout(std430, binding = $binding) readonly restrict buffer ${name}_block { uint ${name}_words[]; };
uniform int ${name}_rows;
float ${name}_at(int i) {
    const int bits = $bits;
    uint low = ${name}_words[bits == 64 ? 2 * i : i / max(32 / bits, 1)];
    uint high = bits == 64 ? ${name}_words[2 * i + 1] : 0u;
    int first = bits < 32 ? i % max(32 / bits, 1) * bits : 0;
    return $value;
}
