# A shader: An animated GLSL picture, as on Shadertoy, written to a video.
size: 640x360
frames: 4s
nodes:
  plasma: {type: shader, file: plasma.glsl}
  out: {type: write, input: plasma, path: out/NAME.mp4}
