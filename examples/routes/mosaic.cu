// Every pixel takes the colour of its cell's top left corner.
__global__ void mosaic(const uchar4* source, uchar4* target, int width, int height, int cell) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height) target[y * width + x] = source[(y - y % cell) * width + x - x % cell];
}
