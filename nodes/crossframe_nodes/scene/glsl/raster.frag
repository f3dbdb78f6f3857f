#version 450 core
layout(location = 0) out float number;

void main() {
    number = float(gl_PrimitiveID + 1);
}
