# A GL buffer is registered with CUDA once, then mapped for every frame: the kernel works on it with no copy.
# A named route never falls back: with no GPU, add `--route auto`.
size: 640x360
frames: 60
route: register-buffer
window: 1
nodes:
  rings: {type: shader, file: rings.glsl}
  mosaic: {type: kernel, file: mosaic.cu, function: mosaic, cpu: effects.py:mosaic, input: rings, params: {cell: 12}}
  split: {type: shader, file: split.glsl, inputs: [rings, mosaic]}
  out: {type: write, input: split, path: out/register_buffer.mp4}
tests:
  split: {node: split, frames: [10], set: {size: 192x108, route: auto}}
