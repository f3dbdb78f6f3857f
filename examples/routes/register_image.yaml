# A GL texture is registered with CUDA once, then mapped for every frame and copied, on the device, to a CuPy array.
# A named route never falls back: with no GPU, add `--route auto`.
size: 640x360
frames: 60
route: register-image
window: 1
nodes:
  rings: {type: shader, file: rings.glsl}
  sorted: {type: python, function: effects.py:sort_columns, input: rings}
  split: {type: shader, file: split.glsl, inputs: [rings, sorted]}
  out: {type: write, input: split, path: out/register_image.mp4}
tests:
  split: {node: split, frames: [10], set: {size: 192x108, route: auto}}
