# Plain GLSL: a fragment shader with `main` and an #include, then a compute shader that uses shared memory.
size: 640x360
frames: 90
nodes:
  hills: {type: shader, file: hills.frag}
  beads: {type: shader, file: beads.comp, input: hills, params: {reach: {keyframes: {0: 0, 3: 1.1}}}}
  out: {type: write, input: beads, path: out/plain.mp4}
tests:
  beads: {node: beads, frames: [52], set: {size: 320x180}}
