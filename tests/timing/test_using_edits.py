"""Edits with sound, in split renders, in a processor, in tests and from pipes."""

import json
import subprocess
import sys
from fractions import Fraction

import av
import numpy as np
import pytest
from scipy.io import wavfile

from crossframe import open_pipeline
from media.clips import decode, make
from sound.sounds import pitch, sine
from support import cli, python, shader
from timing.numbered import NTSC, clip, number, refusal, retime, sequence

RATE = 8000
INDEX = shader("o = vec4(iFrame);", format="r32f", colorspace="data")


def sound_of(nodes, folder, **settings):
    out = {"type": "write", "input": "cut", "path": str(folder / "heard.wav")}
    with open_pipeline({**settings, "nodes": {**nodes, "out": out}}) as pipeline:
        pipeline.render()
    samples = wavfile.read(folder / "heard.wav")[1]
    return samples if samples.dtype.kind == "f" else samples / np.iinfo(samples.dtype).max


def test_after_ten_minutes_and_fifty_cuts_a_click_is_with_its_flash(tmp_path):
    """Frame 200 is the flash. No cut falls on a whole frame, and a hum that is cut anywhere would click."""
    sound = sine(110, 14, 0.2, phase=1)
    sound[round(200 / NTSC * RATE)] = 0.9
    nodes = {"a": clip(tmp_path / "a.mov", 419, sound=sound, sound_rate=RATE)}
    nodes |= {f"p{at}": retime("a", start=0.037 * at, duration=11.71 + 0.003 * at) for at in range(51)}
    nodes["cut"] = sequence(*list(nodes)[1:])
    samples = sound_of(nodes, tmp_path)
    clicks = np.flatnonzero(samples > 0.6)
    assert len(clicks) == 51 and len(samples) > 600 * RATE
    flashes = [round(Fraction(int(click), RATE) * NTSC) for click in clicks]
    with open_pipeline({"nodes": nodes}) as pipeline:
        frames = list(pipeline.frames("cut", frames=flashes))
    assert [number(frame.array) for frame in frames] == [200] * 51
    assert max(abs(frame.time - Fraction(int(click), RATE)) for frame, click in zip(frames, clicks, strict=True)) < 2e-4
    steps = np.delete(np.abs(np.diff(samples)), [*clicks, *clicks - 1])
    assert steps.max() < 1.5 * 0.2 * 2 * np.pi * 110 / RATE


@pytest.mark.parametrize("keys", [{"speed": 0.5}, {"speed": -2}, {"time": {"keyframes": {0: 0, 1: 0.4, 1.5: 1.9}}}])
def test_sound_follows_a_change_of_speed_at_its_own_pitch(tmp_path, keys):
    nodes = {
        "a": clip(tmp_path / "a.mov", 20, rate=10, sound=sine(440, 2), sound_rate=RATE),
        "cut": retime("a", **keys),
    }
    samples = sound_of(nodes, tmp_path)
    assert len(samples) == RATE * (2 / abs(keys["speed"]) if "speed" in keys else 1.5)
    assert pitch(samples) == pytest.approx(440, abs=3)


def test_sounds_alone_can_be_retimed_and_joined(tmp_path):
    wavfile.write(tmp_path / "up.wav", RATE, ramp := np.linspace(0, 0.5, RATE, dtype="f4"))
    nodes = {"up": {"type": "read", "path": str(tmp_path / "up.wav")}, "down": retime("up", speed=-1, duration=0.5)}
    samples = sound_of({**nodes, "cut": sequence("up", "down")}, tmp_path)
    assert np.allclose(np.delete(samples - [*ramp, *ramp[:3999:-1]], range(7950, 8050)), 0, atol=1e-4)
    assert "is a sound, but other parts are pictures" in refusal({**nodes, "a": INDEX, "cut": sequence("up", "a")})


def edit_in(folder):
    nodes = {
        "a": clip(folder / "a.mov", 20, sound=sine(300, 1), sound_rate=RATE),
        "b": clip(folder / "b.mov", 15, 100, 25, sound=sine(500, 1, rate=11025), sound_rate=11025),
        "trail": {"type": "temporal_average", "input": "b", "frames": 2},
        "slow": retime("trail", speed=0.7, blend=True),
        "back": retime("a", speed=-1),
        "cut": sequence("a", "slow", "back", transition={"duration": 0.2}),
        "out": {"type": "write", "input": "cut", "path": "out.mkv", "loudness": -20},
    }
    (folder / "p.yaml").write_text(
        json.dumps({"nodes": nodes, "tests": {"cut": {"frames": [17, 40]}, "b": {"frames": [14]}}})
    )
    return folder / "p.yaml"


def contents(path):
    with av.open(str(path)) as container:
        samples = np.concatenate([frame.to_ndarray() for frame in container.decode(audio=0)], axis=1)
    return [frame.to_ndarray(format="rgb24").tobytes() for frame in decode(path)], samples.tobytes()


def test_a_split_render_equals_a_single_one_in_pictures_and_samples(tmp_path):
    file = edit_in(tmp_path)
    assert cli("render", file).exit_code == 0
    single = contents(tmp_path / "out.mkv")
    assert cli("render", file, "--resume", "--part-frames", 7).exit_code == 0
    assert len(single[0]) == 54 and contents(tmp_path / "out.mkv") == single
    assert cli("render", file, "--frames", "30:40").exit_code == 0
    assert contents(tmp_path / "out.mkv")[0] == single[0][30:40]


def test_a_node_behind_a_map_is_tested_on_its_own_timeline(tmp_path):
    file = edit_in(tmp_path)
    with open_pipeline(file) as pipeline:
        assert [(number(frame.array), frame.time) for frame in pipeline.dataset("b")[-1:]] == [(114, Fraction(14, 25))]
    assert cli("test", file, "--update", "all").exit_code == 0 and cli("test", file).exit_code == 0


def test_a_processor_seeks_and_takes_times_numbers_and_edits():
    nodes = {"a": python(lambda frame, add: frame.index + add, shape=[], params={"add": 0})}
    nodes |= {"fast": retime("a", speed=2, duration=0.3), "cut": python(lambda a, b: [a, b], "a", "fast", shape=[2])}
    with open_pipeline({"fps": 10, "nodes": nodes}) as pipeline, pipeline.processor("cut") as run:
        run.submit()
        run.submit(set={"a.params.add": 100})
        run.submit(set={"fast.speed": 3})
        run.seek(0)
        run.submit(time=0.2)
        run.submit()
        run.flush()
        assert [frame.array.tolist() for frame in run.receive()] == [
            [0, 0],
            [101, 102],
            [102, 106],
            [100, 106],
            [101, 103],
        ]


def test_state_above_a_map_outlives_an_edit_below_it():
    class Count:
        made = 0

        def __init__(self):
            Count.made, self.count = Count.made + 1, -1

        def __call__(self):
            self.count += 1
            return self.count

    nodes = {"a": python(Count, shape=[]), "fast": retime("a", speed=3), "cut": python(lambda a: a, "fast", shape=[])}
    with open_pipeline({"nodes": nodes}) as pipeline, pipeline.processor("cut") as run:
        run.submit(), run.submit()
        run.edit({"nodes": {**nodes, "cut": python(lambda a: -a, "fast", shape=[])}})
        run.submit(), run.flush()
        assert [float(frame.array) for frame in run.receive()] == [0, 3, -6] and Count.made == 1


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ({"cut": retime("a", start="2f", speed=2)}, [2, 4, 6]),
        ({"b": {"type": "read", "path": "a.mp4", "duration": "2f"}, "cut": sequence("b", "a")}, [0, 1, *range(8)]),
        ({"cut": retime("a", speed=-1, start=0.1)}, "'cut' cannot go back in it"),
        ({"b": INDEX, "cut": sequence("a", "b")}, "Put it last"),
        ({"b": retime("a", speed=2), "cut": {"type": "composite", "inputs": ["a", "b"]}}, "at a second time"),
    ],
)
def test_a_pipe_goes_only_forwards(tmp_path, edit, expected):
    clip(tmp_path / "a.mp4", 8)
    make(tmp_path / "a.y4m", decode(tmp_path / "a.mp4"), "rawvideo", NTSC)
    nodes = {"a": {"type": "read", "path": "-"}, **edit, "out": {"type": "write", "input": "cut", "path": "out.mkv"}}
    (tmp_path / "p.yaml").write_text(json.dumps({"nodes": nodes}))
    command = [sys.executable, "-m", "crossframe", "render", tmp_path / "p.yaml"]
    done = subprocess.run(command, input=(tmp_path / "a.y4m").read_bytes(), capture_output=True, timeout=100)
    if isinstance(expected, str):
        assert done.returncode == 2 and expected in done.stderr.decode()
    else:
        assert [number(frame.to_ndarray(format="rgb24")) for frame in decode(tmp_path / "out.mkv")] == expected
