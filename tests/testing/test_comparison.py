import functools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image as PIL

from crossframe import FORMATS, Image, UsageError
from crossframe.testing import Limits, compare
from crossframe.testing.comparison import compare_pictures, is_blank
from crossframe.testing.pictures import Picture, as_picture
from support import corpus
from testing import faults


def grey(height=100, width=200, value=100):
    return np.full((height, width, 4), value, np.uint8)


def changed(frame, where, value):
    frame = frame.copy()
    frame[where] = value
    return frame


def checks(actual, expected, **limits):
    return [failure.check for failure in compare(actual, expected, **limits).failures]


@functools.cache
def scene(name):
    size = (480, 270)
    if name == "graphics":
        return [faults.graphics(size, index) for index in (1, 0)]
    path = faults.PORTRAIT if name == "portrait" else corpus(f"photos/{name}")
    return [faults.photograph(path, size, index) for index in (1, 0)]


@pytest.mark.parametrize(
    "name",
    ["graphics", "portrait", "astronaut.png", "rocket.jpg"],
)
@pytest.mark.parametrize("fault", faults.FAULTS | faults.HARMLESS)
def test_the_defaults_catch_every_fault_and_pass_noise(name, fault):
    frame, before = scene(name)
    actual = (faults.FAULTS | faults.HARMLESS)[fault](frame, before, np.random.default_rng(4))
    assert bool(compare(actual, frame)) == (fault in faults.HARMLESS)


def test_a_faint_3x3_block_in_a_noisy_1080p_frame_fails_and_is_located():
    expected = grey(1080, 1920)
    actual = expected + np.random.default_rng(0).integers(0, 2, expected.shape, np.uint8)
    assert compare(actual, expected)
    actual[700:703, 1500:1503] = (100, 103, 100, 100)
    actual[701, 1502, 1] = 105
    assert str(compare(actual, expected)) == (
        "area: 9 pixels of the 3x3 area at x=1500, y=700 changed by more than 2/255; the limit is 4\n"
        "worst pixel x=1502, y=701: expected (100, 100, 100, 100), got (100, 105, 100, 100)"
    )


@pytest.mark.parametrize(
    ("check", "at_limit", "past_limit", "measured", "limit"),
    [
        ("outliers", (np.s_[0, :40:2, 0], 103), (np.s_[0, :42:2, 0], 103), 21, 20),
        ("ceiling", (np.s_[5, 5, 2], 132), (np.s_[5, 5, 2], 133), 33 / 255, 32 / 255),
        ("area", (np.s_[-2:, -2:, 0], 97), (np.s_[-2:, -3:, 0], 97), 6, 4),
        ("bias", (np.s_[:75, :, 1], 102), (np.s_[:80, :, 1], 102), 1.6 / 255, 1.5 / 255),
    ],
)
def test_each_limit_acts_alone_and_exactly(check, at_limit, past_limit, measured, limit):
    assert compare(changed(grey(), *at_limit), grey())
    (failure,) = compare(changed(grey(), *past_limit), grey()).failures
    assert (failure.check, failure.measured, failure.limit) == (check, pytest.approx(measured, 1e-4), limit)
    assert compare(changed(grey(), *past_limit), grey(), **{check: "off"})


@pytest.mark.parametrize("steps", [0, 1, 2, 7])
def test_a_tolerance_in_steps_is_exact_at_every_level(steps):
    ramp = np.arange(255 - steps, dtype=np.uint8)[None]
    assert compare(ramp + steps, ramp, tolerance=f"{steps}/255")
    assert compare(ramp + steps + 1, ramp, tolerance=f"{steps}/255").measures["outliers"] == ramp.size


def test_size_is_checked_first():
    assert str(compare(grey(3, 5), grey(5, 3))) == "size: the picture is 5x3, but 3x5 was expected"


def test_alpha_alone_fails_and_is_named_first():
    assert checks(changed(grey(), np.s_[9, 9, 3], 255), grey()) == ["alpha", "ceiling"]
    assert checks(grey()[..., :3], grey())[0] == "alpha"


def test_alpha_is_compared_when_only_metrics_judge():
    assert checks(changed(grey(), np.s_[..., 3], 255), grey(), tolerance="off", psnr=30) == ["alpha"]


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("channel", range(4))
def test_one_nan_or_inf_fails_whatever_the_limits(value, channel):
    clean = np.zeros((20, 30, 4), np.float16)
    broken = changed(clean, np.s_[4, 7, channel], value)
    for pair in ((broken, clean), (clean, broken)):
        result = compare(*pair, tolerance="off", flip=0.9)
        assert ([failure.check for failure in result.failures], result.worst.x, result.worst.y) == (["finite"], 7, 4)
    assert compare(broken, broken)
    assert checks(broken, changed(clean, np.s_[4, 7, channel], -np.inf if value > 0 else np.inf)) == ["finite"]


def test_large_floats_are_compared_relatively():
    depth = np.full((10, 10), 1000, np.float32)
    assert compare(depth + 1, depth)
    assert "outliers" in checks(depth * 1.02, depth)
    assert "ceiling" in checks(np.full((2, 2), 3e38, np.float32), np.full((2, 2), -3e38, np.float32))


def test_neighbouring_labels_are_different():
    ids = np.full((10, 10), 7, np.uint16)
    image = Image(10, 10, FORMATS["r16"], "data", exact=True)
    assert not compare_pictures(Picture(ids + 1, image), Picture(ids, image), Limits())


def test_depths_and_layouts_of_the_same_picture_agree():
    ramp = np.arange(256, dtype=np.uint8).reshape(16, 16)
    for twin in (ramp.astype(np.uint16) * 257, ramp / 255, np.dstack([ramp] * 3), ramp[..., None]):
        assert compare(twin, ramp, tolerance=1e-6, outliers=0)


def test_masks_hide_only_their_own_pixels(tmp_path):
    PIL.fromarray(changed(grey(value=255), np.s_[:10, :20, :3], 0)).save(tmp_path / "black.png")
    PIL.fromarray(changed(grey(value=255), np.s_[:10, :20, 3], 0)).save(tmp_path / "clear.png")
    for mask in ({"mask": tmp_path / "black.png"}, {"mask": tmp_path / "clear.png"}, {"ignore": [[0, 0, 20, 10]]}):
        assert compare(changed(grey() / 255, np.s_[:10, :20], np.nan), grey(), psnr=99, ssim=1, flip=0, **mask)
        assert not compare(changed(grey(), np.s_[10, 19], 0), grey(), **mask)
    with pytest.raises(UsageError, match="is 200x100, but the picture is 5x3"):
        compare(grey(3, 5), grey(3, 5), mask=tmp_path / "black.png")


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"tolerance": 1}, "write 1/255"),
        ({"ceiling": 40}, "write 40/255"),
        ({"tolerance": math.nan}, "part of full scale"),
        ({"tolerance": "1/0"}, "part of full scale"),
        ({"outliers": 0.01}, "percentage such as"),
        ({"area": 10}, "from 0 to 9"),
        ({"tolerance": "off"}, "let every picture pass"),
        ({"outliers": "100%", "area": 9, "ceiling": "off", "bias": "off"}, "let every picture pass"),
        ({"tolerence": 0}, "Did you mean 'tolerance'"),
        ({"psnr": math.nan}, "psnr"),
        ({"ignore": [[0, 0, 999, 999]]}, "no pixel to compare"),
        ({"ignore": [[500, 0, 1, 1]]}, "outside"),
        ({"ignore": [[1, 2, 3]]}, "x, y, width, height"),
        ({"mask": "nowhere.png"}, "there is no file"),
    ],
)
def test_wrong_or_toothless_limits_are_refused(limits, message):
    with pytest.raises(UsageError, match=message):
        compare(grey(), grey(), **limits)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (np.zeros((3, 8, 8)), "channels last"),
        (np.zeros((0, 4)), "no picture"),
        (np.zeros((4, 4), int), "int64"),
        ([], "list"),
    ],
)
def test_what_is_no_picture_is_refused(value, message):
    with pytest.raises(UsageError, match=message):
        compare(value, grey())


def test_psnr_and_ssim_by_arithmetic():
    dark, light = np.full((32, 32), 0.25), np.full((32, 32), 0.5)
    result = compare(dark, light, tolerance="off", psnr=13, ssim=0.9)
    assert result.measures["psnr"] == pytest.approx(20 * math.log10(4))
    assert result.measures["ssim"] == pytest.approx((2 * 0.25 * 0.5 + 1e-4) / (0.25**2 + 0.5**2 + 1e-4))
    assert [failure.check for failure in result.failures] == ["ssim", "psnr"]


def test_the_published_figures_of_the_flip_pair():
    result = compare(corpus("flip/tree-test.png"), corpus("flip/tree-ref.png"), flip=0.1, ssim=0.5, psnr=20)
    assert round(result.measures["flip"], 4) == 0.1333
    assert round(result.measures["ssim"], 4) == 0.7415
    assert round(result.measures["psnr"], 3) == 22.284
    assert result.failures[-1].check == "flip"


def test_blank_means_flat_or_transparent():
    ramp = np.arange(64, dtype=np.uint8).reshape(4, 4, 4)
    assert not is_blank(as_picture(ramp), Limits())
    for frame in (grey(), changed(grey(), (0, 0), 101), changed(ramp, np.s_[..., 3], 0), ramp / 1e5):
        assert is_blank(as_picture(frame), Limits())


@settings(max_examples=60, derandomize=True, deadline=None)
@given(arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=7).map(lambda shape: (2, *shape, 4))))
def test_the_measures_equal_a_plain_count(pair):
    difference = pair[0].astype(int) - pair[1]
    error = abs(difference).max(axis=2)
    crowd = max((error[y : y + 3, x : x + 3] > 2).sum() for y, x in np.ndindex(error.shape))
    bias = abs(difference.mean(axis=(0, 1))).max() / 255
    wanted = {"outliers": (error > 2).sum(), "ceiling": error.max() / 255, "area": crowd, "bias": bias}
    assert compare(*pair).measures == pytest.approx(wanted, abs=1e-6)
