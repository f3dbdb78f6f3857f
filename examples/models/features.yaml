# A model's features steer a shader: what DINOv2 sees on the left shapes and colours the flower on the right.
# It needs the extra `models`, and downloads 88 MB once.
#   crossframe render examples/models/features.yaml
size: 360x360
fps: 15
frames: 60

nodes:
  street: {type: shader, file: street.glsl, size: 640x360}
  view:   {type: crop, input: street, size: 360x360, position: [{expr: 140 - 140 * cos(time * 0.8)}, 0]}
  seen:   {type: model, model: facebook/dinov2-small, input: view, batch: 4}
  flower: {type: shader, file: flower.glsl, inputs: {features: seen.features}}
  both:   {type: side_by_side, inputs: [view, flower]}
  video:  {type: write, input: both, path: out/features.mp4}

tests:
  both:
    frames: [0]
    tolerance: 12/255
    ceiling: off
    reason: the drivers' rounding of the street moves the features a little, and so the rings
  features: {node: seen.features, frames: [59], tolerance: 0.15, reason: a GPU rounds the resized picture otherwise}
