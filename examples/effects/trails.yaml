# Video feedback: each frame is the last one, turned, enlarged, faded and shifted in hue, with new dots on top.
size: 480x270
frames: 90
format: rgba16f  # 8 bits would round the fading trails to a halt
nodes:
  spot:
    type: gradient
    shape: radial
    end: [0.5, 0.53]
    colors: [white, "#10c8ff", "#10c8ff00"]
    stops: [0, 0.45, 1]
  comet:
    type: transform
    input: spot
    translate: [{expr: (30 + 14 * sin(time * 11)) * cos(time * 2)}, {expr: -30 * sin(time * 2)}]
  twin: {type: transform, input: comet, rotate: 180}
  pair: {type: composite, inputs: [comet, twin]}
  across: {type: transform, input: pair, rotate: 90}
  four: {type: composite, inputs: [pair, across]}

  previous: {type: feedback, input: trails}
  swirl: {type: transform, input: previous, scale: 1.045, rotate: 4, edge: mirror}
  fade: {type: adjust, input: swirl, hue: 5, gain: 0.985, saturation: 1.01}
  trails: {type: composite, inputs: [fade, four]}

  night: {type: gradient, shape: radial, colors: ["#15102e", "#020208"]}
  picture: {type: composite, inputs: [night, trails], mode: screen, format: rgba8}
  out: {type: write, input: picture, path: out/trails.mp4}
tests:
  picture: {frames: [48]}
