# A grade, before and after: adjust, a LUT, a vignette and a little sharpening. The first nodes paint a landscape.
# For your own picture, replace `picture` with {type: read, path: photo.jpg, size: 480x270, fit: cover}.
size: 480x270
x-label: &label {type: text, font_size: 16, position: [14, 256], align: left, valign: bottom}
nodes:
  sky: {type: gradient, colors: ["#6d8fb5", "#c9c8c4", "#ead9bd"], start: [0.5, 0], end: [0.5, 0.6]}
  sun: {type: gradient, shape: radial, start: [0.7, 0.36], end: [1, 0.36], colors: [white, "#fff0d080", "#fff0d000"], stops: [0.12, 0.15, 1]}
  day: {type: composite, inputs: [sky, sun]}
  # A ridge is where a slope, roughened by noise, passes one half.
  slope: {type: gradient, start: [0.5, 0], end: [0.5, 1], format: r32f}
  rough: {type: noise, kind: perlin, size: 480x1, scale: 170, octaves: 6, mean: 0, amount: 0.2, format: r32f}
  profile: {type: resize, input: rough, size: 480x270, filter: nearest}
  land: {type: composite, inputs: [slope, profile], mode: add}
  mirrored: {type: transform, input: land, scale: [-1, 1]}
  far_shape: {type: adjust, input: land, contrast: 200, pivot: 0.52}
  near_shape: {type: adjust, input: mirrored, contrast: 200, pivot: 0.76}
  haze: {type: gradient, colors: ["#6f7885", "#c4b9aa"], start: [0.5, 0.42], end: [0.5, 0.85]}
  rock: {type: gradient, colors: ["#474c4c", "#2b2d2e"], start: [0.5, 0.65], end: [0.5, 1]}
  far: {type: composite, inputs: [day, haze, far_shape]}
  picture: {type: composite, inputs: [far, rock, near_shape]}

  balanced: {type: adjust, input: picture, exposure: -0.1, contrast: 1.1, saturation: 1.2, format: rgba16f}
  look: {type: lut, input: balanced, file: teal_orange.cube, strength: 0.9}
  vignette: {type: gradient, shape: radial, colors: [white, 0.6], stops: [0.5, 1]}
  framed: {type: composite, inputs: [look, vignette], mode: multiply}
  crisp: {type: sharpen, input: framed, amount: 0.3, format: rgba8}

  before: {<<: *label, input: picture, text: before}
  after: {<<: *label, input: crisp, text: after}
  both: {type: side_by_side, inputs: [before, after], gap: 4}
  out: {type: write, input: both, path: out/grade.png}
tests:
  both: {frames: [0]}
