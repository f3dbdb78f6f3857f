// Copies a frame bit for bit between a texture (bottom row first) and shared memory (packed, top row first).
// Both are bound as integers, so no value is converted. This is the one place where a route flips rows.
layout(local_size_x = 32, local_size_y = 8) in;

layout(binding = 0, BITS) uniform restrict uimage2D frame;

#ifdef FOLD
// The shared memory is an image FOLD texels wide, whatever the frame's width.
layout(binding = 1, SHARED_BITS) uniform restrict uimage2D memory;
#define AT(i) ivec2((i) % FOLD, (i) / FOLD)
#else
layout(binding = 1, SHARED_BITS) uniform restrict uimageBuffer memory;
#define AT(i) (i)
#endif

void main() {
    ivec2 size = imageSize(frame), p = ivec2(gl_GlobalInvocationID.xy);
    if (p.x >= size.x || p.y >= size.y) return;
    int i = (size.y - 1 - p.y) * size.x + p.x;
#if defined(STORE) && defined(SPLIT)
    uvec4 pixel = imageLoad(frame, p);
    imageStore(memory, AT(2 * i), pixel.xyxy);
    imageStore(memory, AT(2 * i + 1), pixel.zwzw);
#elif defined(STORE)
    imageStore(memory, AT(i), imageLoad(frame, p));
#elif defined(SPLIT)
    imageStore(frame, p, uvec4(imageLoad(memory, AT(2 * i)).xy, imageLoad(memory, AT(2 * i + 1)).xy));
#else
    imageStore(frame, p, imageLoad(memory, AT(i)));
#endif
}
