# Whole numbers throughout, so that every driver gives the same bytes.
size: 48x32
frames: 12
seed: 7
nodes:
  tiles:
    type: shader
    params: {shift: {expr: 3 * frame}}
    code: |
      uniform int shift;
      void mainImage(out vec4 o, vec2 p) {
          ivec2 q = ivec2(p);
          o = vec4((q.x + shift) * 5 % 256, q.y * 8, (q.x / 8 + q.y / 8) % 2 * 200, 255) / 255.;
      }
  marked: {type: python, function: effects.py:mark, input: tiles, input_format: rgba8, params: {side: 6}}
  cut: {type: crop, input: marked, size: 32x24, position: [4, 2]}
  framed: {type: pad, input: cut, border: 4, color: "#204060"}
  both: {type: side_by_side, inputs: [framed, tiles]}
tests:
  marked: &exact {frames: [0, 5], tolerance: 0, outliers: 0}
  both: *exact
