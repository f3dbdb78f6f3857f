def posterize(image, levels: int = 4):
    """`image` is float32 RGBA from 0 to 1: a CuPy array on a GPU, and NumPy's without one."""
    image[..., :3] = (image[..., :3] * levels).round() / max(levels, 1)
    return image
