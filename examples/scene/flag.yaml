# A flag whose vertices come from a compute shader, and whose texture is a moving picture.
#   crossframe render examples/scene/flag.yaml
size: 640x360
frames: 60

nodes:
  rest: {type: mesh, shape: plane, detail: 63}   # never drawn: it only gives its 64 by 64 vertices, once
  wind:
    type: shader
    inputs: {rest: rest.points}
    shape: [4096, 3]
    code: |
      layout(local_size_x = 64) in;
      struct Point { float x, y, z; };   // a vec3 would be padded to four floats
      buffer rest { Point still[]; };
      buffer moved { Point waving[]; };

      void main() {
          Point p = still[gl_GlobalInvocationID.x];
          float loose = 0.5 + 0.5 * p.x, phase = 6.2831853 * iTime;
          p.y += loose * (0.26 * sin(6.0 * p.x + 1.5 * p.z - phase) + 0.05 * sin(11.0 * p.x - 3.0 * p.z - 2.0 * phase));
          p.z += 0.15 * loose * loose;
          waving[gl_GlobalInvocationID.x] = p;
      }
  rings:   # any picture will do, such as {type: read, path: clip.mp4}
    type: shader
    size: 384x256
    code: |
      void mainImage(out vec4 colour, vec2 at) {
          float ring = sin(28.0 * length(at - 0.5 * iResolution.xy) / iResolution.y - 6.2831853 * iTime);
          colour.rgb = mix(vec3(0.95, 0.35, 0.2), vec3(1.0, 0.93, 0.8), smoothstep(-0.2, 0.2, ring));
      }
  scene:
    type: mesh
    inputs: {flag.vertices: wind, flag.texture: rings}
    objects:
      flag: {shape: plane, detail: 63, scale: [1.5, 1, 1], rotation: [90, 0, 0]}
      pole: {shape: cylinder, scale: [0.04, 2, 0.04], position: [-1.53, -0.85, 0], color: "#d8d8d8"}
    camera: {position: [0.8, 0.3, 4.2], target: [0, -0.1, 0]}
    light: [-2, 1, 2, 0]
    background: "#27476e"
  out: {type: write, input: scene, path: out/flag.mp4, pixel_format: yuv420p}

tests:
  scene:
    frames: [10]
    set: {size: 256x144}
    ceiling: off
    outliers: 0.3%
    reason: a pixel that grazes an edge may go either way on another rasteriser
