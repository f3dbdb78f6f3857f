import crossframe


def outline(image, strength: float = 4.0):
    """Darken the edges. `image` is (height, width, 4) floats from 0 to 1: a CuPy array on a GPU, or else NumPy's."""
    ndimage = crossframe.namespace(image, scipy="ndimage")
    edges = ndimage.gaussian_gradient_magnitude(image[..., 1], sigma=1)
    image[..., :3] *= (1 - strength * edges).clip(0, 1)[..., None]
    return image
