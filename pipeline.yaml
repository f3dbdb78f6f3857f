# The demo: a shader draws in high dynamic range, an FFT adds a lens's glare, and a shader develops the picture.
size: 640x360
fps: 24
frames: 48
nodes:
  scene:  {type: shader, file: examples/demo/scene.glsl, format: rgba16f, colorspace: linear}
  glare:  {type: python, function: examples/demo/glare.py:glare, input: scene, params: {strength: 0.9}}
  finish: {type: shader, file: examples/demo/finish.glsl, input: glare, format: rgba8, colorspace: srgb}
  out:    {type: write, input: finish, path: out/demo.mp4}
tests:
  finish: {node: finish, frames: [16], set: {size: 384x216}}
