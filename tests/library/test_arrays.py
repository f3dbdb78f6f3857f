import csv

import numpy as np
import pytest
from scipy import ndimage, signal, spatial

import crossframe
from crossframe import PipelineError
from library.frames import LUMA, apply, close, picture, premultiply, row, unpremultiply
from support import constant, python, random_frame, render


def equalised(values):
    """Each value's rank among all, with the darkest at 0."""
    ranks = (values[..., None] >= values.ravel()).sum(axis=-1)
    return (ranks - ranks.min()) / (values.size - ranks.min())


def test_equalize_gives_each_value_its_rank():
    frame = random_frame("rgba8", 23, 14) // 3 | np.uint8([0, 0, 0, 255])
    expected = np.dstack([equalised(frame[..., channel]) for channel in range(3)])
    close(apply("equalize", frame, per_channel=True, format="rgba32f")[..., :3], expected)


def test_equalize_moves_luma_and_keeps_chroma():
    frame = picture(9, 7, opaque=True)
    luma = frame[..., :3] @ LUMA
    close(apply("equalize", frame, strength=0.5), frame + 0.5 * (equalised(luma) - luma)[..., None] * (1, 1, 1, 0))


def test_auto_levels_clips_at_percentiles():
    frame = picture(25, 20, opaque=True) * np.float32([40, 10, 1, 1]) - np.float32([7, 0, 0, 0])
    ordered = np.sort(frame[..., :3].reshape(-1, 3), axis=0)
    low, high = ordered[10], ordered[-11]
    stretched = apply("auto_levels", frame, clip=2, per_channel=True)
    close(stretched[..., :3], ((frame[..., :3] - low) / (high - low)).clip(0, 1))


def test_auto_levels_keeps_the_balance_of_channels():
    frame = np.uint8([[(50, 100, 70, 255), (60, 150, 110, 255)]])
    close(apply("auto_levels", frame, format="rgba32f"), [[(0, 0.5, 0.2, 1), (0.1, 1, 0.6, 1)]])


@pytest.mark.parametrize("type", ["equalize", "auto_levels"])
def test_histograms_leave_out_what_is_not_there(type):
    frame = row(*[(value, value, value, alpha) for value, alpha in [(0.4, 1), (0.6, 1), (9, 0), (np.nan, 1)]])
    close(apply(type, frame)[0, :2, 0], (0, 1))
    for flat in (np.full((3, 4), 77, np.uint8), np.zeros((3, 4, 4), np.float32), np.full((1, 1), 5, np.float32)):
        close(apply(type, flat), flat, 0)


def neighbourhoods(frame, radius):
    padded = np.pad(premultiply(frame), [(radius, radius), (radius, radius), (0, 0)], mode="edge")
    return np.lib.stride_tricks.sliding_window_view(padded, (2 * radius + 1,) * 2, axis=(0, 1))


@pytest.mark.parametrize("radius", [0, 1, 2])
def test_median(radius):
    expected = np.median(neighbourhoods(picture(), radius), axis=(3, 4))
    close(apply("median", picture(), radius=radius), unpremultiply(expected))


@pytest.mark.parametrize(("shape", "radius"), [("disk", 0), ("disk", 1), ("disk", 5), ("square", 2)])
@pytest.mark.parametrize(
    ("operation", "reference"),
    [("dilate", "dilation"), ("erode", "erosion"), ("open", "opening"), ("close", "closing")],
)
def test_morphology_matches_scipys_footprints(operation, reference, shape, radius):
    y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    footprint = (x * x + y * y <= radius * radius) | (shape == "square")
    function = getattr(ndimage, f"grey_{reference}")
    expected = function(premultiply(picture()), footprint=footprint[..., None], mode="nearest")
    close(apply("morphology", picture(), operation=operation, radius=radius, shape=shape), unpremultiply(expected))


def test_distance_is_to_the_nearest_pixel():
    frame = picture(37, 21)
    frame[4:15, 9:22, 3] = 1
    shape, points = frame[..., 3] > 0.99, np.argwhere(np.ones((21, 37)))
    outside, inside = (
        spatial.distance.cdist(points, np.argwhere(targets)).min(axis=1).reshape(21, 37) for targets in (shape, ~shape)
    )
    close(apply("distance", shape.astype(np.float32)), outside)
    close(apply("distance", shape.astype(np.float32), mode="inside"), inside)
    close(apply("distance", frame, channel="alpha", threshold=0.99, mode="signed", unit=4), (outside - inside) / 4)


def test_distance_from_nothing_is_the_diagonal():
    close(apply("distance", np.zeros((3, 4), np.uint8)), 5)


@pytest.mark.parametrize("shape", [(3, 5), (4, 2), (1, 1), (31, 40)])
def test_convolve_matches_a_direct_sum(shape):
    kernel = np.random.default_rng(1).random(shape)
    expected = ndimage.convolve(premultiply(picture()), kernel[..., None] / kernel.sum(), mode="nearest")
    close(apply("convolve", picture(), kernel=kernel.tolist()), unpremultiply(expected))


def test_a_point_turns_into_a_coloured_kernel():
    point, kernel = np.zeros((9, 9, 4), np.float32), picture(4, 3, opaque=True)
    point[..., 3] = point[4, 4] = 1
    expected = point * (0, 0, 0, 1)
    expected[3:6, 2:6] = kernel
    close(apply("convolve", point, kernel, normalize=False), expected)


def test_an_edge_kernel_keeps_alpha():
    frame, kernel = picture(opaque=True), [[0, 1, 0], [1, -4, 1], [0, 1, 0]]
    edges = apply("convolve", frame, kernel=kernel)
    close(edges[1:-1, 1:-1, 0], signal.convolve2d(frame[..., 0], kernel, "valid"))
    close(edges[..., 3], 1, 0)


@pytest.mark.parametrize(("keys", "message"), [({}, "either a `kernel`"), ({"kernel": [[1], [1, 2]]}, "same length")])
def test_wrong_kernels(keys, message):
    with pytest.raises(PipelineError, match=message):
        apply("convolve", picture(), **keys)


@pytest.mark.parametrize("radius", [0, 2, 30])
def test_bloom_adds_three_gaussians_of_the_highlights(radius):
    frame = premultiply(picture())
    bright = (frame[..., :3] - 0.6 * frame[..., 3:]).clip(0)
    sigmas = [radius, radius / 2, radius / 4]
    glow = sum(
        ndimage.gaussian_filter(bright, sigma, mode="constant", radius=4 * radius, axes=(0, 1)) for sigma in sigmas
    )
    expected = np.dstack([frame[..., :3] + glow / 2, frame[..., 3] + (1 - frame[..., 3]) * glow.max(axis=2) / 2])
    close(apply("bloom", picture(), threshold=0.6, radius=radius, strength=1.5), unpremultiply(expected))


@pytest.mark.parametrize(("type", "keys"), [("bloom", {}), ("convolve", {"kernel": [[1, 2, 1]]})])
def test_one_bad_pixel_does_not_spoil_an_fft(type, keys):
    frame = picture()[..., 0]
    frame[2, 2], frame[9, 9] = np.nan, np.inf
    assert (~np.isfinite(apply(type, frame, **keys))).sum() <= 2


def changing(frame):
    return picture(8, 6, seed=frame.index)


def averaged(count, frames, source=changing):
    average = {"type": "temporal_average", "input": "clip", "frames": count}
    return render({"clip": python(source), "out": average}, "out", frames=frames, format="rgba32f")


@pytest.mark.parametrize("count", [1, 2, 5])
def test_temporal_average_and_its_replay(count):
    clip, whole = [premultiply(picture(8, 6, seed=index)) for index in range(24)], averaged(count, 24)
    for index, frame in enumerate(whole):
        close(frame, unpremultiply(np.mean(clip[max(index + 1 - count, 0) : index + 1], axis=0)))
    for index, frame in zip([2, 11, 12, 20], averaged(count, [2, 11, 12, 20]), strict=True):
        assert frame.tobytes() == whole[index].tobytes()


def test_temporal_average_forgets_a_nan():
    frames = averaged(3, 8, lambda frame: np.full((6, 8), np.nan if frame.index == 1 else 0.5))
    assert [bool(np.isnan(frame).any()) for frame in frames] == [False, True, True, True, False, False, False, False]


def statistics(path, source, frames, **keys):
    nodes = {"clip": source, "csv": {"type": "statistics", "input": "clip", "path": str(path), **keys}}
    with crossframe.open_pipeline({"size": "8x6", "format": "rgba32f", "nodes": nodes}) as pipeline:
        pipeline.render(frames=frames)
    return list(csv.DictReader(path.read_text().splitlines()))


def test_statistics_has_a_row_for_each_kept_frame(tmp_path):
    rows = statistics(tmp_path / "new" / "a.csv", python(changing), range(3, 263), history=2)
    assert [int(each["frame"]) for each in rows] == list(range(3, 263))
    assert rows[-1]["time"] == "8.733333"
    for at, channel in enumerate("rgba"):
        for measure in ("min", "max", "mean", "std"):
            expected = getattr(np, measure)(picture(8, 6, seed=262)[..., at])
            assert float(rows[-1][f"{channel}_{measure}"]) == pytest.approx(expected, abs=1e-6)


def test_statistics_counts_what_is_not_finite_and_replaces_an_old_file(tmp_path):
    (tmp_path / "a.csv").write_text("old\n")
    statistics(tmp_path / "a.csv", constant(row(1, 3, np.nan, np.inf)), range(1))
    assert (tmp_path / "a.csv").read_text() == "frame,time,r_min,r_max,r_mean,r_std,non_finite\n0,0.000000,1,3,2,1,2\n"


def test_statistics_writes_nothing_when_only_looked_at(tmp_path):
    close(apply("statistics", picture(), path=str(tmp_path / "a.csv")), picture(), 0)
    assert not list(tmp_path.iterdir())
