"""A lens's glare: highlights convolved with a star as large as the frame, which only an FFT makes cheap."""

import functools

import crossframe


def glare(image, threshold: float = 1.0, strength: float = 1.0, rays: int = 3):
    xp, fft = crossframe.namespace(image), crossframe.namespace(image, scipy="fft")
    height, width = image.shape[:2]
    padded = tuple(fft.next_fast_len(side + height // 2, True) for side in (height, width))  # so that nothing wraps
    highlights = xp.maximum(image[..., :3].transpose(2, 0, 1) - threshold, 0)
    spread = fft.irfft2(fft.rfft2(highlights, padded) * star(xp, fft, padded, height / 2, rays), padded)
    image[..., :3] += strength * spread[:, :height, :width].transpose(1, 2, 0)


@functools.cache
def star(xp, fft, shape, reach, rays):
    """The spectrum of a halo crossed by thin rays, which ends `reach` pixels out."""
    y, x = xp.meshgrid(*(xp.fft.fftfreq(side) * side / reach for side in shape), indexing="ij")
    radius = xp.hypot(x, y)
    kernel = 0.4 / (1 + (radius / 0.03) ** 2) ** 1.3
    for ray in range(rays):
        angle = 0.25 + xp.pi * ray / rays
        kernel += xp.exp(-(((x * xp.sin(angle) - y * xp.cos(angle)) / 0.005) ** 2) - 7 * radius)
    kernel *= xp.clip(1 - radius, 0, 1)
    return fft.rfft2((kernel / kernel.sum()).astype("float32"))
