# A shader draws a frame, a CUDA kernel changes it, a shader reads it.
size: 1920x1080
frames: 4096
nodes:
  draw:
    type: shader
    opaque: false
    code: |
      void mainImage(out vec4 colour, vec2 at) {
          colour = unpackUnorm4x8(uint(int(at.x) * 3 + int(at.y) * 4099 + iFrame * 77));
      }
  invert:
    type: kernel
    input: draw
    function: invert
    code: |
      extern "C" __global__ void invert(const unsigned* source, unsigned* target, int width, int height) {
          int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
          if (x < width && y < height) target[y * width + x] = ~source[y * width + x];
      }
  use:
    type: shader
    input: invert
    code: |
      void mainImage(out vec4 colour, vec2 at) { colour = texelFetch(iChannel0, ivec2(at), 0); }
  out: {type: discard, input: use}
