"""Reading users' GLSL: text -> tokens -> preprocessed tokens -> declarations -> edited code with the same lines."""
