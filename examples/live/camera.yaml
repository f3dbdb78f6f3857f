# A camera through a glitch that an OSC controller turns up, into a recording. Ctrl-C stops it.
#   crossframe preview examples/live/camera.yaml --outputs --var camera=/dev/video0
# x11://:0 is the screen. Without --var, a clip stands in for the camera.
# The controller sends /amount, from 0 to 1, to port 9000.
live: true
vars: {camera: ../edits/media/shoal.mp4}
nodes:
  cam: {type: read, path: "${camera}", reconnect: true}
  knob: {type: osc, port: 9000, values: {amount: 0.4}}
  glitch: {type: shader, file: glitch.glsl, input: cam, params: {amount: {expr: "clamp(knob.amount, 0, 1)"}}}
  keep: {type: write, input: glitch, path: ../out/camera.mp4}
tests:
  glitch: {frames: [20], set: {cam.size: 320x180}}
