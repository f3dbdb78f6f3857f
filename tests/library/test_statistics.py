"""`statistics` as values. Its CSV file's layout is in test_arrays.py."""

import csv

import numpy as np
import pytest

import crossframe
from crossframe import FORMATS
from library.frames import close, picture
from support import ROUTES, constant, python, random_frame, render, shader

MEASURES = ("min", "max", "mean", "std")
OUTPUTS = [f"stats.{measure}" for measure in MEASURES]


def measured(source, *names, frames=1, options=None, **keys):
    """For each frame, these outputs and then the four measures."""
    nodes = {"clip": source, "stats": {"type": "statistics", "input": "clip", **keys}}
    with crossframe.open_pipeline({"size": "8x6", "frames": frames, "nodes": nodes}, **(options or {})) as pipeline:
        return [[crossframe.to_numpy(each.array) for each in frame] for frame in pipeline.frames(*names, *OUTPUTS)]


def by_numpy(frame):
    scale = np.float32(crossframe.format_for(frame.dtype, 1).full_scale)
    values = np.where(np.isfinite(frame), np.float32(frame) / scale, np.nan).astype(float)
    return [getattr(np, f"nan{measure}")(values, axis=(0, 1)) for measure in MEASURES]


@pytest.mark.parametrize("size", [(1, 1), (5, 3), (701, 403)])
@pytest.mark.parametrize("format", FORMATS)
def test_values_and_file_are_numpys(format, size, tmp_path):
    frame = random_frame(format, *size)
    if FORMATS[format].is_float and size != (1, 1):
        frame[0, 0], frame[2, 1], frame[-1, -1] = np.nan, np.inf, -np.inf
    expected = by_numpy(frame)
    first, second = measured(constant(frame), "stats", frames=2)
    assert first[0].tobytes() == frame.tobytes()
    for value, again, wanted in zip(first[1:], second[1:], expected, strict=True):
        assert (value.dtype, value.shape) == (np.float32, frame.shape[2:])
        assert value.tobytes() == again.tobytes()
        close(value, wanted, 1e-7)

    nodes = {"clip": constant(frame), "csv": {"type": "statistics", "input": "clip", "path": str(tmp_path / "a.csv")}}
    with crossframe.open_pipeline({"nodes": nodes}) as pipeline:
        pipeline.render()
    _, row = csv.reader((tmp_path / "a.csv").read_text().splitlines())
    assert row[2:] == [*(f"{value:.8g}" for value in np.transpose(expected).flat), str((~np.isfinite(frame)).sum())]


def test_a_small_spread_around_a_large_value_is_kept():
    frame = np.random.default_rng(0).normal((1e6, 0, 0, 0), (0.1, 1e30, 0, 0), (300, 400, 4)).astype(np.float32)
    frame[..., 2], frame[..., 3], frame[0, 0] = 0.3, np.nan, np.inf
    ((low, high, mean, std),) = measured(constant(frame))
    np.testing.assert_allclose(std[:2], frame.reshape(-1, 4)[1:, :2].astype(float).std(axis=0), rtol=1e-6)
    assert (low[2], high[2], mean[2], std[2]) == (np.float32(0.3),) * 3 + (0,)
    assert np.isnan([low[3], high[3], mean[3], std[3]]).all()


@pytest.mark.parametrize("route", ROUTES)
def test_each_frame_has_its_own_values_on_every_route(route):
    ramp = shader("o = vec4(p / 9.0, iFrame / 20.0, 1.0);")
    frames = measured(ramp, "clip", "stats", frames=11, options={"route": route, "window": 4})
    assert len({frame[0].tobytes() for frame in frames}) == 11
    for given, passed, *values in frames:
        close(passed, given, 0)
        close(np.array(values), by_numpy(given), 1e-7)


def test_format_converts_the_picture_and_not_the_values():
    ((passed, *values),) = measured(constant(picture()), "stats", format="rgba8")
    close(passed, np.rint(picture() * 255), 0)
    close(np.array(values), by_numpy(picture()), 1e-7)


@pytest.mark.parametrize("path", [None, "a.csv"])
def test_values_drive_a_parameter_in_warm_up_frames_too(path, tmp_path):
    nodes = {
        "clip": python(lambda frame: np.full((6, 8), frame.index + 1.0), format="r32f"),
        "stats": {"type": "statistics", "input": "clip", "path": path and str(tmp_path / path)},
        "lit": {"type": "adjust", "input": "stats", "exposure": {"expr": "-log2(stats.mean)"}, "colorspace": "linear"},
        "steady": {"type": "temporal_average", "input": "lit", "frames": 3},
    }
    nodes["clip"]["colorspace"] = "linear"
    close(render(nodes, "steady", frames=[7])[0], 1)
    assert not list(tmp_path.iterdir())


def test_without_a_path_it_is_no_output():
    nodes = {"clip": constant(picture()), "stats": {"type": "statistics", "input": "clip"}}
    with (
        crossframe.open_pipeline({"nodes": nodes}) as pipeline,
        pytest.raises(crossframe.PipelineError, match="no output"),
    ):
        pipeline.render()


@pytest.mark.parametrize("route", ROUTES)
def test_between_two_shaders_the_picture_passes_unchanged(route):
    nodes = {
        "clip": shader("o = vec4(floor(p), iFrame, 255.0) / 255.0;"),
        "stats": {"type": "statistics", "input": "clip"},
        "out": {"type": "adjust", "input": "stats", "brightness": [0, 0, {"expr": "stats.mean[2]"}]},
    }
    y, x = np.mgrid[5:-1:-1, :8]
    for index, frame in enumerate(render(nodes, "out", frames=11, options={"route": route, "window": 4})):
        close(frame, np.dstack(np.broadcast_arrays(x, y, 2 * index, 255)), 0)
