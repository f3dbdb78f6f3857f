import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from crossframe import FORMATS, PipelineError
from library.frames import apply, close, picture, premultiply, row, unpremultiply
from support import constant, random_frame, render

SIDE = st.integers(1, 24)


@pytest.mark.parametrize("filter", ["bilinear", "lanczos"])
@pytest.mark.parametrize("size", [(50, 31), (7, 5), (40, 3), (23, 9), (1, 1)])
def test_resize_matches_pillow(filter, size):
    pillow = pytest.importorskip("PIL.Image")
    frame = picture()
    planes = premultiply(frame).astype(np.float32).transpose(2, 0, 1)
    expected = np.dstack([pillow.fromarray(plane).resize(size, pillow.Resampling[filter.upper()]) for plane in planes])
    close(apply("resize", frame, size=size, filter=filter), unpremultiply(expected), 2e-4)


@settings(max_examples=8, deadline=None, derandomize=True, database=None)
@given(SIDE, SIDE, SIDE, SIDE)
def test_area_is_the_mean_of_what_a_pixel_covers(width, height, new_width, new_height):
    frame = picture(width, height)[..., 0]
    fine = frame.astype(float).repeat(new_height, 0).repeat(new_width, 1)
    expected = fine.reshape(new_height, height, new_width, width).mean(axis=(1, 3))
    close(apply("resize", frame, size=(new_width, new_height), filter="area"), expected)


def test_nearest_repeats_pixels():
    frame = random_frame("rgba8", 5, 3) | np.uint8([0, 0, 0, 1])
    close(apply("resize", frame, scale=3, filter="nearest"), frame.repeat(3, 0).repeat(3, 1), 0)


def test_contain_adds_bars_and_cover_crops():
    frame = picture(8, 4)
    contained = apply("resize", frame, size="8x8", fit="contain", color="blue")
    close(contained[2:6], frame)
    close(contained[[0, 1, 6, 7]], (0, 0, 1, 1))
    halved = premultiply(frame)[:, 2:6].reshape(2, 2, 2, 2, 4).mean(axis=(1, 3))
    close(apply("resize", frame, size="2x2", fit="cover", filter="area"), unpremultiply(halved))


@pytest.mark.parametrize("format", FORMATS)
def test_crop_and_pad_copy_every_format_exactly(format):
    frame = random_frame(format, 9, 7)
    nodes = {
        "frame": constant(frame),
        "crop": {"type": "crop", "input": "frame", "size": "4x3", "position": [5, 1]},
        "pad": {"type": "pad", "input": "crop", "size": "7x4", "position": [1, 0]},
    }
    widths = [(0, 1), (1, 2), (0, 0)][: frame.ndim]
    close(render(nodes, "pad")[0], np.pad(frame[1:4, 5:9], widths), 0)


def test_crop_and_pad_centre_by_default():
    frame = picture(9, 7)
    close(apply("crop", frame, size="5x3"), frame[2:5, 2:7], 0)
    padded = apply("pad", frame, border=2, color="red")
    close(padded[2:-2, 2:-2], frame, 0)
    close(padded[:2], (1, 0, 0, 1), 0)


def test_a_pan_may_not_leave_the_picture():
    frame = picture(9, 7)
    pan = {"type": "crop", "input": "a", "size": "7x7", "position": [{"expr": "frame * 0.9"}, 0]}
    close(render({"a": constant(frame), "b": pan}, "b", frames=[2])[0], frame[:, 2:], 0)
    with pytest.raises(PipelineError, match=r"7x7 at \[3, 0\] reaches outside"):
        render({"a": constant(frame), "b": pan}, "b", frames=4)


@pytest.mark.parametrize(
    ("edge", "mode"),
    [("transparent", "grid-constant"), ("clamp", "nearest"), ("repeat", "grid-wrap"), ("mirror", "reflect")],
)
def test_transform_matches_scipy(edge, mode):
    frame, turn = picture(), np.exp(1j * np.radians(25))
    y, x = np.mgrid[:14, :23] + 0.5
    back = (x + 1j * y - (6 + 5j) - (3.5 - 2j)) / turn
    at = [back.imag / 1.5 + 5 - 0.5, back.real / 1.2 + 6 - 0.5]
    planes = [ndimage.map_coordinates(plane, at, order=1, mode=mode) for plane in premultiply(frame).transpose(2, 0, 1)]
    moved = apply("transform", frame, rotate=25, scale=[1.2, 1.5], translate=[3.5, -2], center=[6, 5], edge=edge)
    close(premultiply(moved), np.dstack(planes))


def test_quarter_turns_and_mirrors_only_move_pixels():
    frame = random_frame("rgba8", 7, 4) | np.uint8([0, 0, 0, 1])
    close(apply("transform", frame, rotate=90, size="4x7"), np.rot90(frame, -1), 0)
    close(apply("transform", frame, scale=[-1, 1]), frame[:, ::-1], 0)


def test_a_shrinking_transform_averages_and_ends_in_nothing():
    frame = picture(16, 8)[..., 0]
    close(apply("transform", frame, scale=0.25, size="4x2"), frame.reshape(2, 4, 4, 4).mean(axis=(1, 3)))
    assert not apply("transform", frame, scale=0).any()


@pytest.mark.parametrize(
    ("type", "keys", "message"),
    [
        ("resize", {}, "either `size` or `scale`"),
        ("resize", {"scale": 1000}, "each side must be from 1 to 16384"),
        ("pad", {"size": "9x9", "border": 1}, "either `size` or `border`"),
        ("crop", {}, "needs a `size`"),
        ("crop", {"size": "99x2"}, "reaches outside"),
        ("transform", {"scale": [1, 2, 3]}, r"a number, or \[x, y\]"),
    ],
)
def test_wrong_keys(type, keys, message):
    with pytest.raises(PipelineError, match=message):
        apply(type, picture(), **keys)


def test_data_is_not_weighted_by_its_fourth_channel():
    data = constant(row((1, 2, 3, 0), (3, 4, 5, 8)), colorspace="data")
    close(apply("resize", data, size="1x1", filter="area"), (2, 3, 4, 4))
