"""Fish that circle, each at its own distance and pace."""

import numpy as np


def outline():
    """One fish as triangles, with its nose at x = 1."""
    body = [[1, 0], [0.45, 0.22], [-0.1, 0.17], [-0.7, 0], [-0.1, -0.17], [0.45, -0.22]]
    return np.array([*body, [-1.05, 0.25], [-0.9, 0], [-1.05, -0.25]])


def swim(frame):
    """For each fish: x and y in pixels, its heading, and how near the surface it is. The deepest come first."""
    xp = frame.xp
    n = xp.arange(700)
    radius = 24 + 10.5 * xp.sqrt(n * 263 % 700) + 8 * xp.sin(n + frame.seconds)
    angle = n * 2.1 + frame.seconds * 14 / radius**0.6
    return xp.stack([240 + radius * xp.cos(angle), 135 + radius * xp.sin(angle), angle + np.pi / 2 + 0.2, n / 700], 1)
