# Your own vertex and fragment shaders draw one fish 700 times, wherever Python says.
#   crossframe render examples/particles/shoal.yaml
size: 480x270
frames: 120

nodes:
  outline: {type: python, function: shoal.py:outline, shape: [9, 2], pure: true}
  swim: {type: python, function: shoal.py:swim, shape: [700, 4]}
  water: {type: gradient, shape: radial, colors: ["#0b5568", "#02121f"]}
  picture:
    type: draw
    inputs: {corner: outline, fish: swim, background: water}
    per_instance: [fish]
    primitive: triangles
    indices: [[0, 1, 5], [1, 2, 4], [1, 4, 5], [2, 3, 4], [3, 6, 7], [3, 7, 8]]
    vertex: fish.vert
    fragment: fish.frag
    params: {size: 14, deep: "#2fa8b8", shallow: "#ffb347"}
  out: {type: write, input: picture, path: out/shoal.mp4}

tests:
  picture:
    frames: [20]
    ceiling: off
    outliers: 0.5%
    reason: a pixel that grazes an edge may go either way on another rasteriser
