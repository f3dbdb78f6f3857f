# Any clip through a shader, a CuPy function and a second shader:
#   crossframe render examples/video.yaml --set clip.path=my_clip.mp4
# Without --set it takes the demo's picture.
nodes:
  clip: {type: read, path: ../docs/images/demo.png}
  light:
    type: shader
    input: clip
    format: rgba16f
    colorspace: linear
    params: {boost: 3}
    code: |
      uniform float boost;  // how much brighter than white the clipped highlights are taken to be
      void mainImage(out vec4 colour, vec2 pixel) {
          vec4 shown = texelFetch(iChannel0, ivec2(pixel), 0);
          vec3 light = pow(max(shown.rgb, 0.0), vec3(2.2));
          colour = vec4(light * (1.0 + boost * smoothstep(0.85, 1.0, min(light.r, min(light.g, light.b)))), shown.a);
      }
  glare: {type: python, function: demo/glare.py:glare, input: light, params: {strength: 0.25}}
  finish:
    type: shader
    input: glare
    format: rgba8
    colorspace: srgb
    code: |
      void mainImage(out vec4 colour, vec2 pixel) {
          vec4 light = texelFetch(iChannel0, ivec2(pixel), 0);
          vec2 off_centre = pixel / iResolution.xy - 0.5;
          float vignette = 1.0 - 0.6 * smoothstep(0.15, 0.5, dot(off_centre, off_centre));
          colour = vec4(pow(clamp(light.rgb, 0.0, 1.0) * vignette, vec3(1.0 / 2.2)), light.a);
      }
  out: {type: write, input: finish, path: out/video.mp4}
tests:
  finish: {node: finish, frames: [0], set: {clip.size: 384x216}}
