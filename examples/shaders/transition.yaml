# From dusk to night through a gl-transitions file.
size: 640x360
frames: 90
nodes:
  dusk: {type: shader, file: hills.frag}
  night: {type: shader, file: hills.frag, params: {sky: "#0b1640", haze: "#3f7fb5", light: "#e4f1ff"}}
  turn: {type: transition, file: louvres.glsl, inputs: [dusk, night], start: 0.5, duration: 2, params: {slats: 8}}
  out: {type: write, input: turn, path: out/transition.mp4}
tests:
  turn: {node: turn, frames: [45], set: {size: 320x180}}
