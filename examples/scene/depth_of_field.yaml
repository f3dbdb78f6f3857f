# Depth of field from a mesh's `depth`, with the focus pulled from the ring to the cone.
#   crossframe render examples/scene/depth_of_field.yaml
size: 640x360
frames: 45
format: rgba16f
colorspace: linear   # a lens adds light up, so blur before encoding; the writer encodes

nodes:
  scene:
    type: mesh
    objects:
      floor:  {shape: plane, scale: 60, color: "#8d99a6"}
      ring:   {shape: torus, position: [-1.3, 0.8, 2], rotation: [65, 25, 0], scale: 0.8, color: "#ff7a45"}
      box:    {shape: box, position: [0.6, 0.7, -1.5], rotation: [0, 35, 0], scale: 0.7, color: "#ffd666"}
      cone:   {shape: cone, position: [4.2, 1.5, -7], scale: [1.1, 1.5, 1.1], color: "#36cfc9"}
      ball:   {shape: sphere, position: [-2.5, 1, -12], color: "#9254de"}
    camera: {position: [0, 1.7, 6], target: [0, 0.8, 0], fov: 35}
    background: "#dfe9f5"
  lens:
    type: shader
    file: lens.glsl
    inputs: [scene, scene.depth]
    params:
      focus: {keyframes: {0.2: 4, 1.3: 13}, easing: ease-in-out}
      aperture: 0.09
  out: {type: write, input: lens, path: out/depth_of_field.mp4, pixel_format: yuv420p}

tests:
  lens:
    frames: [0, 44]
    set: {size: 256x144}
    ceiling: off
    area: off
    reason: a pixel whose middle lies on an outline may go either way on another rasteriser, and the blur spreads it
