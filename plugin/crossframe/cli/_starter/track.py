def find_red(image, frame):
    """The middle of the red pixels, as x and y from the top left."""
    y, x = frame.xp.nonzero(image[..., 0] - image[..., 2] > 0.4)  # frame.xp is cupy or numpy
    return [x.mean(), y.mean()] if len(x) else [0, 0]
