# Python on the GPU: A shader, then a function that gets each frame as a CuPy or NumPy array.
size: 640x360
frames: 4s
nodes:
  plasma: {type: shader, file: plasma.glsl}
  poster: {type: python, function: effects.py:posterize, input: plasma}
  out: {type: write, input: poster, path: out/NAME.mp4}
