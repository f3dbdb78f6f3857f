// One thread for each pixel. For float pictures, use float4 in place of uchar4.
__global__ void brighten(const uchar4* source, uchar4* target, int width, int height, float gain) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    uchar4 c = source[y * width + x];
    auto lit = [gain](unsigned char value) { return (unsigned char)fminf(fmaxf(value * gain + 0.5f, 0.0f), 255.0f); };
    target[y * width + x] = make_uchar4(lit(c.x), lit(c.y), lit(c.z), c.w);
}
