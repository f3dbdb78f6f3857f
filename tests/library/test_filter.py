import numpy as np
import pytest
from scipy import ndimage

from crossframe import PipelineError
from library.frames import apply, close, picture, premultiply, unpremultiply
from support import random_frame


@pytest.mark.parametrize(
    ("edge", "mode"), [("clamp", "nearest"), ("transparent", "constant"), ("repeat", "wrap"), ("mirror", "reflect")]
)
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
