# Detection with no Python: DETR's boxes are drawn with their names, and logged as a line of JSON for each frame.
# It needs the extra `models`, and downloads 167 MB once. Without a GPU a frame takes a few seconds.
#   crossframe render examples/models/detect.yaml
# For your own footage, make `clip` {type: read, path: clip.mp4} and drop `size`, `fps` and `frames`.
size: 640x360
fps: 8
frames: 24

nodes:
  clip:   {type: shader, file: street.glsl}
  found:  {type: model, model: facebook/detr-resnet-50, input: clip, threshold: 0.9}   # on a GPU, add `batch: 8`
  marked: {type: annotate, inputs: {image: clip, boxes: found.boxes}}
  video:  {type: write, input: marked, path: out/detect.mp4}
  log:    {type: write, inputs: {boxes: found.boxes}, path: out/detect.jsonl}

tests:
  marked:
    frames: [4]
    set: {marked.show: name}
    ceiling: off
    area: off
    outliers: 1%
    reason: a box's edge that lies between two pixels may go either way
  boxes: {node: found.boxes, frames: [20], tolerance: 0.5%}
