# Key a green screen, and put the subject on a new background, with a shadow made from its matte.
# The first nodes fake the footage: replace `footage` with {type: read, path: my_clip.mp4}.
size: 480x270
frames: 60
nodes:
  screen: {type: gradient, shape: radial, colors: ["#19c850", "#0b7a30"]}
  paint: {type: gradient, colors: ["#fff2b0", "#ff9a3c", "#e0306a"], start: [0.5, 0.3], end: [0.5, 0.7]}
  letters: {type: text, text: "KEY", style: sans-bold, font_size: 190}
  subject: {type: shuffle, inputs: [paint, letters], channels: [r, g, b, letters.a]}
  moving: {type: transform, input: subject, rotate: {expr: 8 * sin(time * pi)}}
  footage: {type: composite, inputs: [screen, moving]}

  keyed: {type: chroma_key, input: footage, color: "#19c850", tolerance: 0.25, softness: 0.7}
  matte: {type: shuffle, input: keyed, channels: a}
  grown: {type: morphology, input: matte, radius: 2}

  floor: {type: test_pattern, pattern: checker, cell: 30, colors: ["#3566c4", "#4f86e8"], offset: [{expr: frame}, 0]}
  far: {type: blur, input: floor, sigma: 3}
  dark: {type: solid, color: "#06102e"}
  soft: {type: blur, input: grown, sigma: 7}
  shadowed: {type: composite, inputs: [far, dark, soft], position: [10, 14], opacity: 0.8}
  result: {type: composite, inputs: [shadowed, keyed]}

  both: {type: side_by_side, inputs: [footage, result], gap: 4}
  out: {type: write, input: both, path: out/key.mp4}
tests:
  both: {frames: [10]}
