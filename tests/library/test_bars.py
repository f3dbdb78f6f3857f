"""`bars: blur` of `resize`."""

import numpy as np
import pytest
from scipy.special import ndtr

from library.frames import apply, close, picture, premultiply
from support import constant, render


def halves(left, right):
    frame = np.empty((36, 64, 4), np.float32)
    frame[:, :32], frame[:, 32:] = left, right
    return frame


@pytest.mark.parametrize("height", [64, 640])
def test_the_blur_is_the_same_share_of_any_frame(height):
    width = height * 9 // 16
    result = apply("resize", halves((0, 0, 0, 1), (1, 1, 1, 1)), size=(width, height), bars="blur")
    step = ndtr((np.arange(width) + 0.5 - width / 2) / (height * 3 / 128))
    close(result[[0, height // 4, -1], :, 0], step, 0.01)


def test_the_picture_is_contained_and_the_bars_are_its_enlarged_middle():
    frame = picture(64, 36, opaque=True)
    frame[:18, 20:44], frame[18:, 20:44] = (1, 0, 0, 1), (0, 0, 1, 1)
    result = apply("resize", frame, size="64x112", bars="blur")
    close(result[38:74], frame)
    close(result[:38], (1, 0, 0, 1))
    close(result[74:], (0, 0, 1, 1))


def test_hidden_colour_stays_hidden_and_color_lies_over_the_bars():
    frame = halves((1, 0, 0, 1), (0, 1, 0, 0))
    plain = premultiply(apply("resize", frame, size="36x64", bars="blur"))[0]
    close(plain[:, 1], 0)
    close(plain[[0, -1], 3], (1, 0))
    dimmed = premultiply(apply("resize", frame, size="36x64", bars="blur", color=[0, 0, 0, 0.25]))[0]
    close(dimmed, 0.75 * plain + (0, 0, 0, 0.25))


@pytest.mark.parametrize("fit", ["cover", "stretch"])
def test_a_fit_with_no_bars_is_unchanged(fit):
    keys = {"size": "9x20", "fit": fit}
    close(apply("resize", picture(), bars="blur", **keys), apply("resize", picture(), **keys), 0)


def test_the_bars_follow_a_moving_picture():
    nodes = {
        "white": constant(np.ones((4, 16), np.float32)),
        "fading": {"type": "adjust", "input": "white", "gain": {"expr": "frame / 4"}},
        "out": {"type": "resize", "input": "fading", "size": "16x16", "bars": "blur"},
    }
    close(np.array(render(nodes, "out", frames=3)), np.reshape([0, 0.25, 0.5], (3, 1, 1)))
