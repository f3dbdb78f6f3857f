# Publishes a moving ball to other processes. In two terminals, in either order:
#   crossframe render examples/sharing/producer.yaml
#   python examples/sharing/consumer.py
size: 320x180
fps: 30
frames: 60
nodes:
  ball: {type: shader, file: ball.glsl}
  shared: {type: alias, input: ball, export: out/frames.sock}
tests:
  shared: {node: shared, frames: [15]}
