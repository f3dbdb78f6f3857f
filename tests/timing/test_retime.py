"""`retime`, beside arithmetic on the numbers that are drawn into the frames."""

import bisect
import math
from fractions import Fraction

import numpy as np
import pytest

from crossframe import open_pipeline
from crossframe.media.video_in import decoder, video
from support import python, render, shader
from timing.numbered import NTSC, clip, numbers, refusal, retime

COUNT = 60
INDEX = shader("o = vec4(iFrame);", format="r32f", colorspace="data")


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    return clip(tmp_path_factory.mktemp("retime") / "a.mp4", COUNT)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, range(COUNT)),
        ({"start": 1, "duration": 0.5}, range(29, 44)),
        ({"start": "10f", "duration": "3f"}, [10, 11, 12]),
        ({"speed": 0.5, "start": "56f"}, [56, 56, 57, 57, 58, 58, 59, 59]),
        ({"speed": "1/3", "duration": "7f"}, [0, 0, 0, 1, 1, 1, 2]),
        ({"speed": 7}, range(0, COUNT, 7)),
        ({"speed": "250%"}, [index * 5 // 2 for index in range(24)]),
        ({"speed": -1}, range(COUNT)[::-1]),
        ({"speed": -0.5, "start": "2f"}, [1, 1, 0, 0]),
        ({"speed": -3, "start": 1}, range(29, -1, -3)),
        ({"speed": 0, "start": 1, "duration": "3f"}, [29] * 3),
        ({"speed": 0, "start": "60f", "duration": "2f"}, [59] * 2),
        ({"time": 0.5, "duration": "2f"}, [14] * 2),
        ({"time": {"expr": "time"}, "duration": "60f"}, range(COUNT)),
    ],
)
def test_each_frame_shows_the_picture_that_is_up(footage, keys, expected):
    assert numbers({"a": footage, "cut": retime("a", **keys)}, "cut") == list(expected)


def test_a_curve_lasts_until_its_last_keyframe_and_may_turn(footage):
    points = {0: 0, 1: 1, 1.5: 1, 2: 2, 3: 0.25}
    times = [index / NTSC for index in range(math.ceil(3 * NTSC))]
    expected = [math.floor(np.interp(float(time), [*points], [*points.values()]) * NTSC + 1e-7) for time in times]
    assert numbers({"a": footage, "cut": retime("a", time={"keyframes": points})}, "cut") == expected


def test_a_loop_starts_each_lap_on_its_first_frame():
    frames = render({"a": INDEX, "cut": retime("a", time={"expr": "time % 0.2"}, duration=3)}, "cut")
    assert [frame[0, 0] for frame in frames] == [*range(6)] * 15


def test_slow_motion_takes_every_frame_of_a_faster_clip(tmp_path):
    nodes = {"a": clip(tmp_path / "fast.mp4", 24, rate=120), "cut": retime("a", speed=0.25)}
    assert numbers(nodes, "cut", fps=30) == list(range(24))


@pytest.mark.parametrize("speed", [1, 0.5, -1])
def test_a_variable_rate_goes_by_its_stamps(tmp_path, speed):
    stamps = [0, 33, 100, 133, 500, 520, 540, 777, 810]
    nodes = {"a": clip(tmp_path / "a.mkv", 9, stamps=stamps), "cut": retime("a", speed=speed, duration=0.8)}
    nodes["cut"]["start"] = 0.8 * (speed < 0)
    find = bisect.bisect_left if speed < 0 else bisect.bisect_right
    expected = [find(stamps, 800 * (speed < 0) + 40 * index * Fraction(speed)) - 1 for index in range(20)]
    assert numbers(nodes, "cut", fps=25) == expected


@pytest.mark.parametrize(
    ("keys", "expected"),
    [({"speed": 0.25}, [0, 0.25, 0.5, 0.75, 1]), ({"speed": -0.5, "start": "2f"}, [1, 0.5, 0, 0])],
)
def test_blending_mixes_the_two_nearest_frames(keys, expected):
    frames = render({"a": INDEX, "cut": retime("a", blend=True, **keys)}, "cut", frames=len(expected))
    assert [frame[0, 0] for frame in frames] == expected


def test_upstream_nodes_have_their_own_index_time_seed_and_keyframes():
    def facts(frame, gain):
        return [frame.index, frame.seconds, frame.seed, gain]

    own = python(facts, shape=[4], dtype="float64", params={"gain": {"keyframes": {0: 0, 1: 10}}})
    plain = render({"own": own}, "own", frames=8, fps=10)
    nodes = {"own": own, "fast": retime("own", speed=2), "late": retime("own", start=0.3)}
    nodes["both"] = python(lambda a, b: [a, b], "fast", "late", shape=[2, 4], dtype="float64")
    assert np.array_equal(render(nodes, "both", frames=4, fps=10), [[plain[2 * at], plain[3 + at]] for at in range(4)])


def test_a_held_frame_is_made_once_and_a_skipped_one_never():
    made = []
    nodes = {"a": python(lambda frame: made.append(frame.index) or frame.index, shape=[])}
    nodes |= {"fast": retime("a", speed=3), "cut": retime("fast", speed=0.5)}
    assert render(nodes, "cut", frames=6) == [0, 0, 3, 3, 6, 6] and made == [0, 3, 6]


@pytest.mark.parametrize("stretch", [1 << 30, 20_000], ids=["whole GOPs", "GOPs in pieces"])
def test_reverse_decodes_gops_forwards(tmp_path, monkeypatch, stretch):
    nodes, seeks, seek = {"a": clip(tmp_path / "a.mp4", 100, gop=40), "cut": retime("a", speed=-1)}, [], None
    nodes["a"]["hardware"] = False
    seek = decoder.Decoder._seek
    monkeypatch.setattr(decoder.Decoder, "_seek", lambda *given: seeks.append(given) or seek(*given))
    monkeypatch.setattr(video, "_STRETCH_BYTES", stretch)
    assert numbers(nodes, "cut") == list(range(100))[::-1]
    assert len(seeks) <= 2 + (3 if stretch > 20_000 else 10)


@pytest.mark.gpu
@pytest.mark.parametrize("hardware", [True, "auto"])
def test_reverse_on_the_gpu_s_decoders(tmp_path, hardware):
    nodes = {"a": {**clip(tmp_path / "a.mp4", 300, gop=40, size=(1280, 720)), "hardware": hardware}}
    assert numbers({**nodes, "cut": retime("a", speed=-1)}, "cut") == list(range(300))[::-1]
    there_and_back = retime("a", time={"keyframes": [{"frame": 0, "value": 4.004}, {"frame": 120, "value": 0}]})
    assert numbers({**nodes, "cut": there_and_back}, "cut") == list(range(120, 0, -1))


def test_state_with_a_bound_can_be_reversed():
    nodes = {"a": INDEX, "mean": {"type": "temporal_average", "input": "a", "frames": 3}}
    forwards = render(nodes, "mean", frames=8)
    assert np.array_equal(render({**nodes, "cut": retime("mean", speed=-1, start="8f")}, "cut"), forwards[::-1])


def test_meta_and_origin_come_with_the_frame_that_is_shown(footage):
    nodes = {"a": footage, "note": python(lambda image, frame: frame.meta.update(own=frame.index), "a")}
    with open_pipeline({"nodes": {**nodes, "cut": retime("note", start="57f", speed=0.5)}}) as pipeline:
        found = [(frame.meta["own"], frame.origin.index) for frame in pipeline.frames("cut")]
    assert found == [(index, index) for index in (57, 57, 58, 58, 59, 59)]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"start": 3}, "3 s is outside 'a', which lasts 2.002 s"),
        ({"start": 1, "duration": 2}, "at this speed 1.002 s remain"),
        ({"speed": -2, "duration": 2}, "at this speed 1.001 s remain"),
        ({"speed": -1, "start": 0}, "nothing comes after time 0"),
        ({"time": {"keyframes": {0: 0, 1: 5}}}, "which is outside 'a'"),
        ({"time": {"expr": "time - 1"}}, "at 0 s `time` is -1, which is outside 'a'"),
        ({"time": {"expr": "[1, time]"}}, "time"),
        ({"time": {"link": "mean.mean"}}, "cannot follow a link"),
        ({"time": 1, "speed": 2}, "either `time`, or `start` and `speed`"),
        ({"speed": {"keyframes": {0: 1, 1: 2}}}, "time: {keyframes"),
        ({"speed": "fast"}, "expected a speed"),
        ({"duration": 0}, "above 0"),
        ({"size": "4x4"}, "Move `size:` to 'a'"),
    ],
)
def test_bad_keys_are_refused_when_planning(footage, keys, words):
    nodes = {"a": footage, "mean": {"type": "statistics", "input": "a", "format": None}, "cut": retime("a", **keys)}
    if "link" in words:
        nodes["mean"] = python(lambda: {"mean": 1}, outputs={"mean": {"shape": []}})
    assert words in refusal(nodes, frames=10)


def test_what_cannot_be_retimed_is_refused_with_the_way_out(tmp_path):
    loop = {"sim": shader("o = texture(iChannel0, p);", "last"), "last": {"type": "feedback", "input": "sim"}}
    message = refusal({**loop, "cut": retime("sim", speed=-1, start=1)})
    assert "node 'last'" in message and "'cut' cannot reverse it" in message and "history: N" in message
    assert "Say where to `start`" in refusal({"a": INDEX, "cut": retime("a", speed=-1)})
    assert "'cut' cannot change its time" in refusal({"a": {"type": "input"}, "cut": retime("a", speed=2)})
    through = {**loop, "cut": retime("sim", speed=2), "last": {"type": "feedback", "input": "cut"}}
    assert "a feedback loop cannot pass through" in refusal(through)
    logged = {"a": INDEX, "log": {"type": "statistics", "input": "a", "path": str(tmp_path / "a.csv")}}
    assert "it writes" in refusal({**logged, "cut": retime("log", speed=2)})


def test_copies_and_nesting_have_limits():
    deep = {f"n{at + 1}": retime(f"n{at}") for at in range(40)}
    assert "more than 32 nodes in a row" in refusal({"n0": INDEX, **deep}, "n40")
    doubling = {"n0": {"type": "solid"}}
    for at in range(20):
        doubling |= {f"a{at}": retime(f"n{at}"), f"n{at + 1}": {"type": "composite", "inputs": [f"n{at}", f"a{at}"]}}
    assert "once for each time map" in refusal(doubling, "n20")
