# A mesh deformed by Python, drawn by GL, and shadowed by rays: OptiX on a GPU, Embree without one.
#   pip install '.[rays]'
#   crossframe render examples/scene/shadows.yaml
size: 640x360
frames: 30

nodes:
  scene:
    type: mesh
    objects:
      floor: {shape: plane, scale: 40, color: "#e8e2d6"}
      blob:
        shape: sphere
        detail: 128
        position: [-0.9, 1.5, 0]
        color: "#ff6b4a"
        deform: effects.py:ripple
        params: {height: 0.13}
      ring:
        shape: torus
        position: [1.7, 1.2, 0.3]
        rotation: [60, {expr: 180 * time}, 0]
        color: "#3aa6d9"
    camera: {position: [0.5, 4.5, 6], target: [0.5, 0.9, 0]}
    light: [-3, 7, 3]
    ambient: 0   # direct light only, for the shadow to take away; `lit` adds the rest
    colorspace: linear
    format: rgba16f
  shadow: {type: shadow, mesh: scene, radius: 0.5, samples: 16}
  lit:
    type: shader
    inputs: [scene, shadow, scene.normal]
    code: |
      void mainImage(out vec4 colour, vec2 at) {
          vec3 direct = texelFetch(iChannel0, ivec2(at), 0).rgb;
          float open = texelFetch(iChannel1, ivec2(at), 0).r;
          float upward = 0.5 + 0.5 * texelFetch(iChannel2, ivec2(at), 0).y;
          colour = vec4(direct * open + upward * vec3(0.05, 0.07, 0.11), 1.0);
      }
  out: {type: write, input: lit, path: out/shadows.mp4, pixel_format: yuv420p}

tests:
  lit:
    frames: [10]
    set: {size: 256x144}
    ceiling: off
    outliers: 0.3%
    reason: a ray or a pixel that grazes an edge may go either way on another tracer or rasteriser
