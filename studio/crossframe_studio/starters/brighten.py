def brighten(image, gain: float):
    """What the kernel does, for a machine with no GPU."""
    image[..., :3] *= gain
    return image
