# One picture of each effect node. The tests beside this file say that the values are right; these say that they stay.
size: 96x64
nodes:
  card: {type: test_pattern}
  disc: {type: gradient, shape: radial, end: [0.5, 0.95], colors: [white, "#ff6000", "#ff600000"], stops: [0, 0.8, 1]}
  clouds: {type: noise, kind: perlin, scale: 32, octaves: 2, monochrome: false, amount: 0.25}
  light: {type: adjust, input: clouds, gain: 8, brightness: -2, format: rgba16f, colorspace: linear}
  dots: {type: test_pattern, pattern: checker, cell: 12, offset: [{expr: frame * 2}, 0]}
  tinted: {type: composite, inputs: [card, solid]}

  solid: {type: solid, color: "#3070c0c0"}
  gradient: {type: gradient, colors: [red, yellow, "#0000ff40"], start: [0, 0], end: [1, 1]}
  test_pattern: {type: test_pattern}
  noise: {type: noise, size: 32x24}
  text: {type: text, input: card, text: "Crème\nbrûlée", font_size: 22, style: serif-bold, color: "#101030"}
  subtitles: {type: subtitles, input: card, file: cues.srt, font_size: 14, shadow: 2}
  shape: {type: shape, input: card, width: 60%, height: 50%, radius: 10, color: "#000a", outline: 2, outline_color: white}
  corner_pin: {type: corner_pin, input: card, corners: [[20, 6], [80, 14], [92, 60], [4, 50]]}
  resize: {type: resize, input: card, size: 50x50, fit: contain}
  crop: {type: crop, input: disc, size: 40x30, position: [10, 4]}
  pad: {type: pad, input: disc, border: 6, color: "#204060"}
  transform: {type: transform, input: card, rotate: 20, scale: 0.6}
  blur: {type: blur, input: card, sigma: [4, 1]}
  sharpen: {type: sharpen, input: card, sigma: 2}
  adjust: {type: adjust, input: card, hue: 40, saturation: 0.6, gamma: 1.4}
  convert: {type: convert, input: card, colorspace: Display P3 - Display}
  tonemap: {type: tonemap, input: light, operator: hable, format: rgba8}
  lut: {type: lut, input: card, file: warm.cube}
  shuffle: {type: shuffle, inputs: [card, disc], channels: [b, r, g, disc.a]}
  composite: {type: composite, inputs: [card, disc, dots], mode: difference}
  chroma_key: {type: chroma_key, input: blur}
  side_by_side: {type: side_by_side, inputs: [crop, resize], gap: 2}
  equalize: {type: equalize, input: card, per_channel: true}
  auto_levels: {type: auto_levels, input: clouds, clip: 0}
  median: {type: median, input: text, radius: 2}
  morphology: {type: morphology, input: dots, operation: open, radius: 5}
  distance: {type: distance, input: dots, unit: 6, format: r8}
  convolve: {type: convolve, input: card, kernel: [[-2, -1, 0], [-1, 1, 1], [0, 1, 2]]}
  bloom: {type: bloom, input: disc, radius: 10, threshold: 0.5}
  temporal_average: {type: temporal_average, input: dots, frames: 3}
  statistics: {type: statistics, input: disc, path: out/statistics.csv}
  tensor: {type: tensor, input: card, size: 16x16, fit: contain, mean: 0.5, std: 0.25, dtype: float16}
  picture: {type: picture, input: tensor, mean: 0.5, std: 0.25}
tests:
  solid: {node: tinted}
  gradient:
  test_pattern: {frames: [5]}
  noise:
  text:
  subtitles:
  shape:
  corner_pin:
  resize:
  crop:
  pad:
  transform:
  blur:
  sharpen:
  adjust:
  convert:
  tonemap:
  lut:
  shuffle:
  composite:
  chroma_key:
  side_by_side:
  equalize:
  auto_levels:
  median:
  morphology:
  distance:
  convolve:
  bloom:
  temporal_average: {frames: [5]}
  statistics:
  tensor:
  picture:
