size: 4x4
frames: 3
nodes:
  index: {type: shader, code: "void mainImage(out vec4 o, vec2 p) { o = vec4(iFrame) / 255.; }"}
  share: {type: alias, input: index, export: frames.sock, receivers: 2}
