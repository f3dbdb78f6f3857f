# A particle system: CuPy moves 100,000 stars as two galaxies pass each other, and `draw` adds up their light.
#   crossframe render examples/particles/galaxies.yaml
size: 640x360
frames: 150

nodes:
  stars: {type: python, function: galaxies.py:Galaxies, shape: [100000, 3]}
  tints: {type: python, function: galaxies.py:colours, shape: [100000, 3], pure: true}  # computed once
  space: {type: solid, color: [0.001, 0.001, 0.004], format: rgba16f, colorspace: linear}
  light:
    type: draw
    inputs: {position: stars, color: tints, background: space}
    blend: add
    color: 0.05
    camera: {position: [{expr: 3 - time}, 8, 5], target: [0, 0, 0]}
  glow: {type: bloom, input: light, threshold: 0, radius: 14, strength: 0.7}
  picture: {type: tonemap, input: glow, format: rgba8}
  out: {type: write, input: picture, path: out/galaxies.mp4}

tests:
  picture:
    frames: [90]
    ceiling: off
    outliers: 1%
    reason: CuPy and NumPy round differently, which moves a few stars into the next pixel
