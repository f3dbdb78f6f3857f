# A worn video tape with a label and a clock, for the GStreamer element:
#   gst-launch-1.0 videotestsrc ! glupload ! crossframe pipeline=tape.yaml vars="{label: PLAY}" ! glimagesink
vars: {wear: 0.5, label: TAPE 1}
nodes:
  video: {type: input}
  named: {type: text, input: video, text: "${label}", style: mono, font_size: 8%, anchor: top-left, margin: 6%, outline: 0.6%}
  timed: {type: text, input: named, text: {template: "{time:.2f}"}, style: mono, font_size: 8%, anchor: bottom-right, margin: 6%, outline: 0.6%}
  worn: {type: shader, file: tape.glsl, input: timed, params: {wear: "${wear}"}}
output: worn
