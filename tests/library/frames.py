"""Frames to try the nodes on, and the arithmetic of alpha, in float64."""

import numpy as np

from support import constant, render

LUMA = np.array([0.2126, 0.7152, 0.0722])


def apply(type, *inputs, **keys):
    """The first frame of one node. Each input is an array or a node."""
    nodes = {f"in{at}": each if isinstance(each, dict) else constant(each) for at, each in enumerate(inputs)}
    return render({**nodes, "out": {"type": type, "inputs": list(nodes), **keys}}, "out")[0]


def picture(width=23, height=14, *, seed=0, opaque=False):
    """Random float32 RGBA. Alpha is never so small that dividing by it magnifies rounding much."""
    frame = np.random.default_rng(seed).random((height, width, 4), np.float32)
    frame[..., 3] = 1 if opaque else 0.2 + 0.8 * frame[..., 3]
    return frame


def row(*pixels):
    return np.array([pixels], np.float32)


def premultiply(frame):
    return np.dstack([frame[..., :3].astype(float) * frame[..., 3:], frame[..., 3]])


def unpremultiply(frame):
    alpha = frame[..., 3:]
    return np.dstack([frame[..., :3] / np.where(alpha > 0, alpha, 1), alpha.clip(0, 1)])


def encode(light):
    return np.where(light <= 0.0031308, light * 12.92, 1.055 * np.abs(light) ** (1 / 2.4) - 0.055)


def decode(value):
    return np.where(value <= 0.04045, value / 12.92, (np.abs(value + 0.055) / 1.055) ** 2.4)


def close(actual, expected, tolerance=2e-5):
    """Within `tolerance`, or that share of values above 1."""
    assert actual.shape == np.broadcast_shapes(actual.shape, np.shape(expected))
    np.testing.assert_allclose(actual, np.broadcast_to(expected, actual.shape), rtol=tolerance, atol=tolerance)


def fine_points(width, height, samples=32):
    """The x and y of a grid in each pixel. `mean(axis=(1, 3))` of a function of them is a frame."""
    steps = (np.arange(samples) + 0.5) / samples
    return np.add.outer(np.arange(width), steps), np.add.outer(np.arange(height), steps)[..., None, None]


def inside_polygon(points, width, height, samples=32):
    """The share of each pixel from which a ray to the right crosses an odd number of edges."""
    x, y = fine_points(width, height, samples)
    odd = np.zeros((height, samples, width, samples), bool)
    for (ax, ay), (bx, by) in zip(points, np.roll(points, -1, axis=0), strict=True):
        odd ^= ((ay > y) != (by > y)) & (((x - ax) * (by - ay) < (y - ay) * (bx - ax)) == (by > ay))
    return odd.mean(axis=(1, 3))
