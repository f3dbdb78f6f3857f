# A Vulkan renderer's colour and depth attachments, as the inputs of a GL shader. Needs the extra `vulkan`.
size: 320x240
fps: 30
frames: 60
nodes:
  scene:
    type: external
    producer: producer.py:Producer
    outputs: {colour: VK_FORMAT_R8G8B8A8_UNORM, depth: VK_FORMAT_D32_SFLOAT}
    params: {blades: 9}
    history: 0  # a frame depends only on its time, so --frames need not start from 0
  fog: {type: shader, file: fog.glsl, inputs: [scene.colour, scene.depth], params: {density: 1.6}}
  out: {type: write, input: fog, path: out/fan.mp4}
tests:
  fog: {node: fog, frames: [20]}
  depth: {node: scene.depth, frames: [20]}
