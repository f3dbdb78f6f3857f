# A crop that follows a tracked point, with automatic exposure and a caption that says what they found.
# The shader fakes the footage: replace `footage` with {type: read, path: my_clip.mp4, size: 480x270}.
size: 480x270
frames: 120
nodes:
  footage: {type: shader, file: balloon.glsl}
  track: {type: python, function: track.py:Track, input: footage, shape: [2], params: {color: [0.9, 0.15, 0.1]}}

  near:
    type: crop
    input: footage
    size: 135x135
    position: [{expr: "clamp(track[0] - 67, 0, 480 - 135)"}, {expr: "clamp(track[1] - 67, 0, 270 - 135)"}]
  light: {type: statistics, input: near}
  # Bring the mean of green to 0.55. An sRGB value is about light to the power 1 / 2.2.
  lit: {type: adjust, input: near, exposure: {expr: "2.2 * log2(0.55 / max(light.mean[1], 0.02))"}}
  large: {type: resize, input: lit, size: 270x270}
  caption:
    type: text
    input: large
    text: {template: "x {track[0]:.0f}  y {track[1]:.0f}  level {light.mean[1]:.2f}"}
    style: mono
    font_size: 16
    position: [135, 252]

  marked: {type: annotate, inputs: {image: footage, points: track}, color: white}
  both: {type: side_by_side, inputs: [marked, caption], gap: 4}
  out: {type: write, input: both, path: out/follow.mp4}
tests:
  both: {frames: [39]}
  track: {frames: [0, 20, 39], tolerance: 0.1, reason: it is a position in pixels and averages a shader's picture}
