// Copies between a surface and packed rows in the opposite order. PIXEL is an unsigned type of one pixel's size.
// Surfaces take x in bytes.

extern "C" __global__ void read_flipped(cudaSurfaceObject_t surface, PIXEL* rows, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height)
        rows[(size_t)(height - 1 - y) * width + x] = surf2Dread<PIXEL>(surface, x * (int)sizeof(PIXEL), y);
}

extern "C" __global__ void write_flipped(cudaSurfaceObject_t surface, const PIXEL* rows, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height)
        surf2Dwrite(rows[(size_t)(height - 1 - y) * width + x], surface, x * (int)sizeof(PIXEL), y);
}
