# Rain on a tiled pool, as three Shadertoy tabs: Buffer A steps the waves, and Image looks through them.
size: 640x360
frames: 120
nodes:
  pool:
    type: shader
    common: pool/common.glsl
    buffers:
      A: {file: pool/waves.glsl, channels: [A]}
    file: pool/image.glsl
    channels: [A]
  out: {type: write, input: pool, path: out/shadertoy.mp4}
tests:
  pool: {node: pool, frames: [70], set: {size: 288x162}}
