# An ISF filter with three passes: a persistent float buffer, a half-size blur, and the picture.
size: 640x360
frames: 120
nodes:
  night: {type: shader, file: hills.frag, params: {sky: "#060b24", haze: "#1d3f66", light: "#8fa6c4"}}
  pen: {type: isf, file: light_pen.fs, input: night, params: {figure: Star, centre: [0.36, 0.52], tint: "#ff7a1f"}}
  out: {type: write, input: pen, path: out/isf.mp4}
tests:
  pen: {node: pen, frames: [50], set: {size: 320x180}}
