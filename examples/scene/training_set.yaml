# A training set: colour, depth, normals, masks, and a line of JSON with the camera and the boxes for each frame.
#   crossframe render examples/scene/training_set.yaml --set seed=2 --set frames=1000
size: 320x240
frames: 24
seed: 1

nodes:
  scene:
    type: mesh
    objects:
      floor: {shape: plane, scale: 50, id: 0, color: {expr: 0.55 + 0.2 * sin(1.7 * frame)}}
      box:  {shape: box, detail: 1, position: [-1.4, 0, 0.8], color: "#e8590c", deform: effects.py:vary, params: {name: box}}
      ball: {shape: sphere, position: [1.4, 0, 0.8], color: "#1c7ed6", deform: effects.py:vary, params: {name: ball}}
      cone: {shape: cone, position: [0, 0, -1.5], color: "#37b24d", deform: effects.py:vary, params: {name: cone}}
    camera:   # steps of the golden angle, so that no two frames look from the same side
      position: [{expr: 7 * sin(2.4 * frame + 0.3)}, {expr: 4.5 + 1.5 * sin(frame)}, {expr: 7 * cos(2.4 * frame + 0.3)}]
      target: [0, 0.6, 0]
    background: "#cfe3f7"
  masks: {type: python, function: effects.py:labels, input: scene.id, format: r8}

  colour_files: {type: write, input: scene, path: out/training_set/colour_%04d.png}
  depth_files:  {type: write, input: scene.depth, path: out/training_set/depth_%04d.exr}
  normal_files: {type: write, input: scene.normal, path: out/training_set/normal_%04d.exr}
  mask_files:   {type: write, input: masks, path: out/training_set/mask_%04d.png}
  records:      {type: write, input: masks, path: out/training_set/frames.jsonl}

x-outlines: &outlines
  frames: [3]
  set: {size: 96x72}
  ceiling: off
  reason: a pixel whose middle lies on an outline may go either way on another rasteriser

tests:
  colour: {<<: *outlines, node: scene}
  depth:  {<<: *outlines, node: scene.depth}
  normal: {<<: *outlines, node: scene.normal}
  masks:  {<<: *outlines}
