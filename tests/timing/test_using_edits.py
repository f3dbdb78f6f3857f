"""Edits with sound, in split renders, in a processor, in tests and from pipes."""

import json
import subprocess
import sys
from fractions import Fraction

import av
import numpy as np
import pytest
from scipy.io import wavfile

from crossframe import CrossframeWarning, PipelineError, open_pipeline
from media.clips import decode, make
from sound.sounds import pitch, sine
from support import cli, python, shader
from timing.numbered import NTSC, clip, number, numbers, refusal, retime, sequence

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


def clicking(path, rate, flash, count):
    sound = np.zeros(round(count / rate * RATE))
    sound[round(flash / rate * RATE)] = 0.9
    return clip(path, count, rate=rate, sound=sound, sound_rate=RATE)


@pytest.mark.parametrize(("rate", "fps"), [(25, 50), (NTSC, 2 * NTSC), (25, 25)])
def test_parts_at_half_the_pipeline_s_rate_keep_their_sound_in_step(tmp_path, rate, fps):
    nodes = {"a": clicking(tmp_path / "a.mov", Fraction(rate), 10, 25), "cut": sequence("p", "q", "a")}
    nodes |= {"p": retime("a", start=0.239, duration=0.5), "q": retime("a", start=0.1, duration=0.413)}
    clicks = np.flatnonzero(sound_of(nodes, tmp_path, fps=str(fps)) > 0.5) / RATE
    shown = np.array(numbers(nodes, "cut", fps=str(fps)))
    flashes = np.flatnonzero((shown == 10) & (np.roll(shown, 1) != 10)) / float(fps)
    assert len(clicks) == 3 and np.abs(clicks - flashes).max() < 2e-4


def test_an_insert_s_sound_can_be_mixed_in_at_its_time(tmp_path):
    nodes = {"a": clicking(tmp_path / "a.mov", 10, 7, 10), "late": {"type": "sound", "input": "a", "at": 1.5}}
    nodes |= {"back": retime("a", speed=0, duration=3), "cut": {"type": "sound", "inputs": ["back", "late"]}}
    assert np.flatnonzero(sound_of(nodes, tmp_path) > 0.5).tolist() == [2.2 * RATE]


def test_a_trimmed_visualiser_keeps_its_song(tmp_path):
    nodes = {"a": clicking(tmp_path / "a.mov", 10, 7, 10), "beat": {"type": "spectrum", "input": "a"}}
    nodes["disc"] = {"type": "adjust", "input": "grey", "exposure": {"link": "beat.level"}}
    nodes |= {"grey": {"type": "solid"}, "cut": retime("disc", start=0.5)}
    assert np.flatnonzero(sound_of(nodes, tmp_path) > 0.5).tolist() == [0.2 * RATE]


def test_a_video_s_sound_under_a_still_sets_no_length(tmp_path):
    out = {"type": "write", "input": "still", "audio_from": "a", "path": str(tmp_path / "out.mkv")}
    with open_pipeline({"nodes": {"a": clicking(tmp_path / "a.mov", 10, 7, 10), "still": INDEX, "out": out}}) as it:
        assert len(it.plan(frames=range(90)).frames) == 90


@pytest.mark.parametrize("how", ["loop", "endless loop", "delay", "mix"])
def test_a_trimmed_sound_does_not_click_outside_a_sequence(tmp_path, how):
    wavfile.write(tmp_path / "hum.wav", RATE, sine(100, 2).astype("f4"))
    whole = {"type": "read", "path": str(tmp_path / "hum.wav")}
    piece = {**whole, "start": 0.0025, "duration": 0.505}
    cut = {
        "loop": {**piece, "loop": 3},
        "endless loop": {**piece, "loop": True},
        "delay": {"type": "sound", "input": "piece", "at": 0.25},
        "mix": {"type": "sound", "inputs": ["piece", "quiet"]},
    }[how]
    nodes = {"whole": whole, "piece": piece, "quiet": {"type": "sound", "input": "whole", "volume": 0}, "cut": cut}
    samples = sound_of(nodes, tmp_path, frames=30)
    assert samples.max() > 0.49 and np.abs(np.diff(samples)).max() < 1.5 * 0.5 * 2 * np.pi * 100 / RATE


def test_the_checks_of_a_render_reach_into_its_parts(tmp_path):
    def plan(**nodes):
        with open_pipeline({"size": "64x16", "nodes": {**nodes, "out": {"type": "discard", "input": "cut"}}}) as it:
            return it.start(it.plan()).plan

    a, short = clip(tmp_path / "a.mp4", 60, rate=30), clip(tmp_path / "b.mp4", 6, rate=30)
    fading = {"type": "composite", "inputs": ["a", "a"], "opacity": {"expr": "time"}}
    with pytest.raises(PipelineError, match="at frame 59"):
        plan(a=a, fading=fading, cut=sequence("fading", "a"))
    plan(a=a, fading=fading, first=retime("fading", duration=1), cut=sequence("first", "a"))
    with pytest.warns(CrossframeWarning, match="ends an input of 'cut' after 6 frames, although 'a' has 60"):
        plan(a=a, short=short, over={"type": "composite", "inputs": ["a", "short"]}, cut=sequence("over", "a"))
    with pytest.raises(PipelineError, match="which is outside 'a'"):
        plan(
            a=a,
            fast=retime("a", time={"expr": "time * 20"}),
            cut={"type": "composite", "inputs": ["a", "fast"], "at": 1},
        )
    with pytest.raises(PipelineError, match="'card' has no end, so nothing sets a length"):
        plan(a=a, card=INDEX, cut=sequence("a", "card"))


def test_a_loop_in_a_short_part_does_not_stop_a_split(tmp_path):
    nodes = {"sim": shader("o = texture(iChannel0, p) + 0.1;", "last"), "last": {"type": "feedback", "input": "sim"}}
    nodes |= {"a": clip(tmp_path / "a.mp4", 12), "part": retime("sim", duration="9f"), "cut": sequence("a", "part")}
    nodes["out"] = {"type": "write", "input": "cut", "path": "out.mkv", "alpha": False}
    (file := tmp_path / "p.yaml").write_text(json.dumps({"nodes": nodes}))
    assert cli("render", file, "--resume", "--part-frames", 5).exit_code == 0
    assert [round(frame.to_ndarray(format="rgb24")[0, 0, 0] / 25.5) for frame in decode(tmp_path / "out.mkv")[12:]] == [
        *range(1, 10)
    ]
