# An effect over footage: A grade and a shader. It starts on a test pattern, until you read a clip of your own.
size: 640x360
frames: 4s
nodes:
  clip: {type: test_pattern}  # for your own: {type: read, path: clip.mp4}, and take out `size` and `frames`
  grade: {type: adjust, input: clip, saturation: 0.8}
  ripple: {type: shader, file: ripple.glsl, input: grade}
  out: {type: write, input: ripple, path: out/NAME.mp4}
