# A picture printed in dots of cyan, magenta and yellow, for the ComfyUI node. workflow.json uses it.
vars: {pitch: 8.0, paper: "#fbf5e6"}
nodes:
  image: {type: input}
  soft: {type: blur, input: image, sigma: {expr: pitch / 4}}
  print: {type: shader, file: halftone.glsl, input: soft, params: {pitch: "${pitch}", paper: "${paper}"}}
output: print
