"""Functions for the pipelines beside this file. Their arrays are CuPy on a GPU, and NumPy without one."""

import math
import random

import crossframe


def ripple(vertices, frame, height: float = 0.1):
    """Send waves over a sphere, once a second. `vertices` starts each frame at rest, and is what GL will draw."""
    xp = crossframe.namespace(vertices)
    x, y, z = vertices.T
    phase = math.tau * frame.seconds
    vertices *= (1 + height * xp.sin(6 * y + phase) * xp.cos(4 * x - phase) * xp.cos(4 * z))[:, None]


def vary(vertices, frame, name: str):
    """Give a shape other proportions in each frame, the same in every run, and stand it on the floor."""
    chance = random.Random(f"{frame.seed} {name}")
    for axis in range(3):
        vertices[:, axis] *= chance.uniform(0.5, 1.1)
    vertices[:, 1] -= vertices[:, 1].min()


def labels(ids, frame):
    """The ids as an 8-bit image. Each object's box, as left, top, right and bottom, goes into the frame's record."""
    xp = crossframe.namespace(ids)
    boxes = frame.meta["boxes"] = {}
    for name, number in frame.meta["scene"]["ids"].items():
        rows, columns = xp.nonzero(ids == number)
        if number and rows.size:
            boxes[name] = [int(columns.min()), int(rows.min()), int(columns.max()) + 1, int(rows.max()) + 1]
    return ids.astype("uint8")
