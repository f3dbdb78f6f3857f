size: 24x16
frames: 12
nodes:
  dot:
    type: shader
    code: "void mainImage(out vec4 o, vec2 p) { o = vec4(vec3(int(p.x) / 2 == iFrame), 1); }"
  before: {type: feedback, input: trail}
  trail:
    type: shader
    inputs: [dot, before]
    code: |
      void mainImage(out vec4 o, vec2 p) {
          o = max(texelFetch(iChannel0, ivec2(p), 0), texelFetch(iChannel1, ivec2(p), 0) - 30. / 255.);
      }
  late: {type: feedback, input: dot}
  left: {type: python, function: effects.py:Count, input: dot, input_format: rgba8, history: 2}
  right: {type: python, function: effects.py:Count, input: dot, input_format: rgba8, history: 3}
  counts: {type: side_by_side, inputs: [left, right]}
tests:
  trail: &exact {frames: [9], tolerance: 0, outliers: 0}
  late: *exact
  left: *exact
  counts: *exact
