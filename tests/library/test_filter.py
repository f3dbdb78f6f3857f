import numpy as np
import pytest
from scipy import ndimage

import crossframe
from crossframe import PipelineError
from library.frames import apply, close, picture, premultiply, row, unpremultiply
from support import constant, python, random_frame, render

MODES = {"clamp": "nearest", "transparent": "constant", "repeat": "wrap", "mirror": "reflect"}
SIGMAS = [0.3, 3.1, 3.2, 19.5, 19.7, 41.9, 42.1, 87, 177, 1000, [0, 40], [23, 1], [2, 0]]
"""On both sides of each change of method, and with a method for each axis."""


@pytest.mark.parametrize(("edge", "mode"), MODES.items())
def test_blur_matches_scipy(edge, mode):
    frame = picture()
    expected = ndimage.gaussian_filter(premultiply(frame), (9, 1.3, 0), mode=mode)
    close(apply("blur", frame, sigma=[1.3, 9], edge=edge), unpremultiply(expected))


def test_an_8_bit_blur_is_within_rounding():
    frame = random_frame("rgba8", 23, 14)
    expected = ndimage.gaussian_filter(premultiply(frame / 255), (1, 1, 0), mode="nearest")
    assert np.abs(apply("blur", frame, sigma=1) - 255 * unpremultiply(expected)).max() < 0.75


def test_no_blur_changes_nothing():
    frame = random_frame("rgba8", 64, 64) | np.uint8([0, 0, 0, 1])
    close(apply("blur", frame, sigma=0), frame, 0)


def test_the_widest_blur_is_whole():
    frame = picture(3, 2)[..., 0]
    close(apply("blur", frame, sigma=1000), ndimage.gaussian_filter(frame.astype(float), 1000, mode="nearest"), 1e-4)
    with pytest.raises(PipelineError, match="from 0 to 1000"):
        apply("blur", frame, sigma=1001)


@pytest.mark.parametrize("threshold", [0, 0.1])
def test_sharpen_adds_the_difference_from_a_blur(threshold):
    frame = picture()
    soft = unpremultiply(ndimage.gaussian_filter(premultiply(frame), (1.5, 1.5, 0), mode="nearest"))
    detail = (frame - soft) * (1, 1, 1, 0)
    expected = frame + 0.8 * (detail - detail.clip(-threshold, threshold))
    close(apply("sharpen", frame, sigma=1.5, amount=0.8, threshold=threshold), expected)


def exact_blur(frame, sigma, edge="clamp"):
    """Straight RGBA in parts of full scale, blurred by SciPy in float64."""
    x, y = np.broadcast_to(sigma, 2)
    return unpremultiply(ndimage.gaussian_filter(premultiply(frame), (y, x, 0), mode=MODES[edge]))


def blurs(frame, sigmas, type="blur", **keys):
    """One frame for each sigma, from one node whose sigma follows a link."""
    nodes = {
        "frame": constant(frame),
        "sigma": python(lambda frame: np.float32(np.broadcast_to(sigmas[frame.index], 2)), shape=[2], dtype="float32"),
        "out": {"type": type, "input": "frame", "sigma": {"expr": "sigma"}, **keys},
    }
    return render(nodes, "out", frames=len(sigmas))


def hard_picture(width, height):
    """8 bits: checks on the left, a bright last row and column, and faint dots of colour on nothing."""
    frame, (y, x) = np.zeros((height, width, 4), np.uint8), np.indices((height, width))
    frame[x < width // 4] = (0, 0, 255, 255)
    frame[(x < width // 4) & ((x + y) % 2 == 0)] = (255, 255, 0, 255)
    frame[-1], frame[:, -1] = (255, 0, 0, 255), (0, 255, 255, 90)
    frame[height // 3, width // 2], frame[0, 2 * width // 3] = (0, 255, 0, 1), (255, 0, 255, 3)
    return frame


@pytest.mark.parametrize("edge", MODES)
def test_every_width_of_blur_is_within_rounding(edge):
    frame = hard_picture(301, 77)
    for sigma, result in zip(SIGMAS, blurs(frame, SIGMAS, edge=edge), strict=True):
        expected = 255 * exact_blur(frame / 255, sigma, edge)
        shows = (result[..., 3:] > 0) | (np.arange(4) == 3)
        assert (abs(result - expected) * shows).max() < 0.85, sigma


@pytest.mark.parametrize("edge", MODES)
@pytest.mark.parametrize("size", [(1, 1), (2, 35)])
def test_a_blur_may_be_far_wider_than_the_frame(edge, size):
    frame, sigmas = picture(*size), [2.5, 9, 20, 1000]
    for sigma, result in zip(sigmas, blurs(frame, sigmas, edge=edge), strict=True):
        close(result, exact_blur(frame, sigma, edge), 1e-4)


def test_16_bits_keep_their_precision_even_under_no_alpha():
    frame, sigmas = hard_picture(701, 41) * np.uint16(257), [3, 55, 56, 120, 250, 503, 504]
    for sigma, result in zip(sigmas, blurs(frame, sigmas), strict=True):
        assert abs(result - 65535 * exact_blur(frame / 65535, sigma)).max() < 1, sigma


def test_each_weight_is_right_to_a_small_part_of_itself_and_none_lies_past_the_reach():
    """A very bright pixel shows the far ends of the Gaussian. Each row has one, at another place in its block."""
    frame, sigmas = (
        np.zeros((64, 1700), np.float32),
        [[sigma, 0] for sigma in (2, 9, 19.7, 20.1, 42.1, 86.9, 174.5, 176.5)],
    )
    frame[np.arange(64), 800 + np.arange(64)] = 1e9
    for (sigma, _), result in zip(sigmas, blurs(frame, sigmas), strict=True):
        np.testing.assert_allclose(result, ndimage.gaussian_filter1d(frame.astype(float), sigma), rtol=2.5e-3)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_what_is_not_finite_spreads_exactly_as_far_as_the_blur_reaches(value):
    frame, sigmas = np.ones((350, 371), np.float32), [0, 0.5, 3, 7, 20, 42.1]
    frame[170, 181] = value
    for sigma, result in zip(sigmas, blurs(frame, sigmas), strict=True):
        expected, reach = np.ones_like(frame), int(4 * sigma + 0.5)
        expected[170 - reach : 171 + reach, 181 - reach : 182 + reach] = value
        close(result, expected, 1e-4)


def test_half_floats_round_to_the_nearest_and_overflow():
    frame = row(*[(value, -value, value / 3, 1) for value in (1e-8, 4e-8, 3e-5, 0.1, 1.00049, 65519, 65520, 1e30)])
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(apply("blur", frame, sigma=0, format="rgba16f"), frame.astype(np.float16))


def test_a_frame_with_too_many_moments_is_taken_in_bands(monkeypatch):
    frame = picture(150, 101)
    whole = apply("blur", frame, sigma=20)
    monkeypatch.setattr("crossframe_nodes.filter._gaussian._MOMENTS_BYTES", 60_000)
    close(apply("blur", frame, sigma=20), whole, 0)


def test_a_changing_sigma_makes_nothing_after_the_first_frame():
    nodes = {
        "picture": {"type": "test_pattern"},
        "out": {"type": "blur", "input": "picture", "sigma": {"expr": "frame ** 3"}},
    }
    with crossframe.open_pipeline({"size": "40x30", "frames": 11, "nodes": nodes}, window=1) as pipeline:
        objects = [set(pipeline.machine.gl.objects) for _ in pipeline.frames("out")]
    assert len(objects) == 11
    assert set.union(*objects) == objects[0]


@pytest.mark.parametrize("type", ["blur", "sharpen"])
@pytest.mark.parametrize("sigma", [1, [5, 20]])
def test_slots_and_textures_give_the_same_bytes(type, sigma):
    node = {"type": type, "sigma": sigma}
    nodes = {
        "frame": constant(random_frame("rgba8", 45, 37)),
        "direct": {**node, "input": "frame"},
        "texture": {"type": "convert", "input": "frame", "format": "rgba8"},
        "in_gl": {**node, "input": "texture"},
        "copied": {"type": "convert", "input": "in_gl", "format": "rgba8"},
    }
    with crossframe.open_pipeline({"nodes": nodes}) as pipeline:
        run = pipeline.start(pipeline.plan("direct"))
        assert {port.node for port in run.direct} == {"frame", "direct"}
    close(render(nodes, "direct")[0], render(nodes, "copied")[0], 0)


def test_a_wide_sharpen_adds_the_difference_from_a_blur():
    frame, sigmas = random_frame("rgba8", 90, 70) | np.uint8([0, 0, 0, 1]), [1, 5, [30, 2], 200]
    for sigma, result in zip(sigmas, blurs(frame, sigmas, "sharpen", amount=20), strict=True):
        expected = frame + 20 * (frame - 255 * exact_blur(frame / 255, sigma)) * (1, 1, 1, 0)
        assert abs(result - expected.clip(0, 255)).max() < 0.6, sigma
