"""`sequence`, and `at` on `composite`."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

from crossframe import CrossframeWarning, Node, Params, open_pipeline
from crossframe.media import write_image
from crossframe.media.video_in.video_index import Index
from support import cli, constant, python, random_frame, render, shader, write
from timing.numbered import NTSC, clip, number, numbers, refusal, retime, sequence


def solids(*colours, duration=1, **keys):
    nodes = {}
    for name, colour in zip("abc", colours, strict=False):
        nodes |= {f"{name}0": {"type": "solid", "color": colour, **keys}, name: retime(f"{name}0", duration=duration)}
    return nodes


def test_clips_of_any_size_and_rate_follow_each_other_as_arithmetic_says(tmp_path):
    rates, counts = [NTSC, 25, 60, NTSC], [20, 13, 31, 9]
    nodes = {
        name: clip(tmp_path / f"{name}.mp4", count, 1000 * at, rate, size=(64 * (1 + at % 2), 16 * (1 + at % 2)))
        for at, (name, rate, count) in enumerate(zip("abcd", rates, counts, strict=True))
    }
    starts = [0, *itertools.accumulate(map(Fraction, counts, rates))]
    expected = []
    for time in (index / NTSC for index in range(math.ceil(starts[-1] * NTSC))):
        part = max(at for at in range(4) if starts[at] <= time)
        expected.append(1000 * part + math.floor((time - starts[part]) * rates[part]))
    with open_pipeline({"nodes": {**nodes, "cut": sequence(*nodes)}}) as pipeline:
        frames = list(pipeline.frames("cut"))
    assert [number(frame.array) for frame in frames] == expected
    assert frames[-1].image.size == (64, 16) and frames[1].time == 1 / NTSC
    assert [frames[at].origin.path.name for at in (19, 20, -1)] == ["a.mp4", "b.mp4", "d.mp4"]


def test_cuts_of_one_file_share_its_index(tmp_path, monkeypatch):
    scans, scan = [], Index.scan
    monkeypatch.setattr(Index, "scan", lambda path: scans.append(path) or scan(path))
    nodes = {f"p{at}": retime("a", start=f"{9 - at}f", duration="1f") for at in range(10)}
    nodes |= {"cut": sequence(*nodes), "a": clip(tmp_path / "a.mp4", 10)}
    assert numbers(nodes, "cut") == [*range(9, -1, -1)] and len(scans) == 1


def test_a_generator_takes_the_rate_of_the_clips(tmp_path):
    title = python(lambda frame: np.full((16, 64), frame.index, "float32"), format="r32f")
    nodes = {"z": clip(tmp_path / "z.mp4", 3, rate=10), "unused": clip(tmp_path / "a.mp4", 2, rate=50), "title": title}
    nodes |= {"held": retime("title", duration=0.4), "cut": sequence("held", "z", colorspace="data")}
    nodes["out"] = {"type": "discard", "input": "cut"}
    frames = render(nodes, "cut", size="64x16")
    assert len(frames) == 7 and [frame[0, 0, 0] for frame in frames[:4]] == [0, 1, 2, 3]


def test_a_fade_overlaps_its_parts():
    nodes = {**solids("red", "blue", "green"), "cut": sequence(*"abc", transition={"name": "fade", "duration": 0.4})}
    got = np.array(render(nodes, "cut", fps=10))[:, 0, 0, :3] / 255
    ramp = [0, 0.25, 0.5, 0.75]
    assert np.allclose(got[:, 2], [0] * 6 + ramp + [1, 1] + [1 - it for it in ramp] + [0] * 6, atol=0.003)
    assert np.allclose(got.sum(axis=1), 1, atol=0.005)


def test_a_fade_through_black_and_a_list_of_transitions():
    joins = [{"name": "Fade through black", "duration": "4f"}, None]
    got = render({**solids("red", "blue", "green"), "cut": sequence(*"abc", transition=joins)}, "cut", fps=5)
    expected = [(255, 0, 0)] * 2 + [(128, 0, 0), (0, 0, 0), (0, 0, 128), (0, 0, 255)] + [(0, 255, 0)] * 5
    assert np.abs(np.array(got, int)[:, 0, 0] - [(*rgb, 255) for rgb in expected]).max() <= 1


@pytest.mark.parametrize("name", ["wipe", "slide"])
@pytest.mark.parametrize(("direction", "turns"), [("left", 0), ("up", 1), ("right", 2), ("down", 3)])
def test_wipes_and_slides_move_whole_pixels(name, direction, turns):
    first, second = (random_frame("rgba8", 8, 8, seed) for seed in (1, 2))
    nodes = {"a0": constant(first), "b0": constant(second), **{it: retime(f"{it}0", duration=1) for it in "ab"}}
    nodes["cut"] = sequence("a", "b", transition={"name": name, "duration": 1, "direction": direction})
    before, after = np.rot90(first, turns), np.rot90(second, turns)
    pieces = (before[:, :6], after[:, 6:]) if name == "wipe" else (before[:, 2:], after[:, :2])
    assert np.array_equal(np.rot90(render(nodes, "cut", fps=4)[1], turns), np.hstack(pieces))


def test_a_gl_transitions_file_gets_its_parameters_and_images(tmp_path):
    code = """
        uniform float gain; // = 1.0
        uniform sampler2D mask;
        vec4 transition(vec2 uv) {
            return vec4(getFromColor(uv).r * gain, progress, getToColor(uv).b * texture2D(mask, uv).r, 1.0);
        }"""
    write_image(tmp_path / "mask.png", np.full((2, 2, 4), (51, 0, 0, 255), np.uint8))
    join = {"file": str(write(tmp_path / "t.glsl", code)), "params": {"gain": 0.4}, "duration": 1}
    nodes = {**solids("red", "blue"), "cut": sequence("a", "b", transition=join)}
    assert "no picture for its sampler 'mask'" in refusal(nodes)
    join["images"] = {"mask": str(tmp_path / "mask.png")}
    assert [frame[0, 0].tolist() for frame in render(nodes, "cut", fps=5)[:2]] == [[255, 0, 0, 255], [102, 51, 51, 255]]
    join["params"] = {"gian": 1}
    assert "unknown parameter 'gian'" in refusal(nodes)


@pytest.mark.parametrize("fit", ["contain", "cover", "stretch"])
@pytest.mark.parametrize("size", [(5, 11), (37, 9)])
def test_a_part_is_fitted_as_resize_does_it(fit, size):
    nodes = {**solids("red"), "other": constant(random_frame("rgba8", *size) | np.array([0, 0, 0, 255], "u1"))}
    nodes["cut"] = sequence("a", "other", fit=fit, color="blue")
    nodes["same"] = {"type": "resize", "input": "other", "size": "8x6", "fit": fit, "color": "blue"}
    (got,), (expected,) = (render(nodes, name, frames=range(30, 31)) for name in ("cut", "same"))
    assert np.abs(got.astype(int) - expected).max() <= 1


def test_the_format_holds_every_part_and_hdr_is_matched():
    grey, deep = random_frame("r8", 8, 6), random_frame("rgba16", 8, 6)
    nodes = {"a0": constant(grey), "a": retime("a0", duration="1f"), "b": constant(deep), "cut": sequence("a", "b")}
    first, second = render(nodes, "cut", frames=2)
    assert np.array_equal(first[..., 1], grey * np.uint16(257)) and np.array_equal(second, deep)
    nodes |= {"a0": constant(deep, colorspace="rec2100-pq"), "b": {"type": "solid", "color": "white"}}
    with pytest.warns(CrossframeWarning, match="SDR among HDR"):
        assert render(nodes, "cut", frames=2)[1][0, 0, 0] / 65535 == pytest.approx(0.5807, abs=0.001)  # 203 nits


class Alive(Node[Params]):
    inputs = (0, 0)
    now, most, frames = set(), 0, 0

    def setup(self, ctx):
        Alive.now.add(ctx.name)
        Alive.most = max(Alive.most, len(Alive.now))
        self._name = ctx.name

    def process(self, frame, inputs, outputs):
        Alive.frames += 1
        outputs[0][...] = int(self._name[1:])

    def close(self):
        Alive.now.remove(self._name)


def test_parts_are_alive_only_near_their_frames(monkeypatch):
    from crossframe.node.registry import registry

    monkeypatch.setitem(registry()._types, "alive", Alive)
    nodes = {f"s{at}": {"type": "alive"} for at in range(40)}
    nodes |= {f"p{at}": retime(f"s{at}", duration="3f") for at in range(40)}
    frames = render({**nodes, "cut": sequence(*list(nodes)[40:])}, "cut", options={"window": 8})
    assert [frame[0, 0, 0] for frame in frames] == [at // 3 for at in range(120)]
    assert Alive.frames == 120 and Alive.most <= 16 and not Alive.now


def test_the_last_part_s_shader_compiles_before_the_first_frame():
    nodes = {**solids("red"), "last": shader("o = nothing;"), "cut": sequence(*["a"] * 12, "last")}
    assert "node 'last'" in refusal(nodes)


@pytest.mark.parametrize(
    ("parts", "keys", "words"),
    [
        ("ab", {"transition": {"duration": 1.5}}, "'a' lasts 1 s, but its transition takes 1.5 s"),
        ("abc", {"transition": {"duration": 0.6}}, "'b' lasts 1 s, but its two transitions take 1.2 s"),
        (["a", "b0", "c"], {}, "{type: retime, input: b0, duration: 2}"),
        ("abc", {"transition": ["fade"]}, "1 transitions for 2 joins"),
        ("ab", {"transition": "fdae"}, "fade"),
        ("ab", {"transition": 0.5}, "{name: fade, duration: 0.5}"),
        ("ab", {"transition": "none.glsl"}, "none.glsl"),
        ("ab", {"transition": {"name": "fade", "direction": "up"}}, "only a wipe or a slide"),
        ("ab", {"transition": {"lenght": 1}}, "unknown key"),
    ],
)
def test_bad_sequences_are_refused_when_planning(parts, keys, words):
    assert words in refusal({**solids("red", "blue", "green"), "cut": sequence(*parts, **keys)})


@pytest.mark.parametrize("inputs", [["back", "front"], {"foreground": "front", "background": "back"}])
def test_an_insert_plays_from_its_own_start_and_sets_no_length(tmp_path, inputs):
    nodes = {"back": clip(tmp_path / "a.mp4", 12, rate=10), "front": clip(tmp_path / "b.mp4", 8, 100, rate=20)}
    nodes["cut"] = {"type": "composite", "inputs": inputs, "at": 0.5}
    assert numbers(nodes, "cut") == [0, 1, 2, 3, 4, 100, 102, 104, 106, 9, 10, 11]
    nodes["cut"]["at"] = "10f"
    assert numbers(nodes, "cut") == [*range(10), 100, 102]
    nodes["cut"]["at"] = 2
    assert "2 s is outside 'back', which lasts 1.2 s" in refusal(nodes)


def test_an_insert_s_mask_plays_with_it():
    nodes = {**solids("red", "blue"), "mask": shader("o = vec4(vec3(iFrame % 2), 1);")}
    nodes["cut"] = {"type": "composite", "inputs": ["a", "b", "mask"], "at": "1f"}
    assert [frame[0, 0, 2] for frame in render(nodes, "cut", fps=5)] == [0, 0, 255, 0, 255]


def test_plan_prints_the_timeline_and_the_cost_of_replays(tmp_path):
    text = """
        size: 8x8
        fps: 10
        nodes:
          noise: {type: noise}
          trail: {type: temporal_average, input: noise, frames: 4}
          back: {type: retime, input: trail, start: 2, speed: -1, duration: 1}
          still: {type: retime, input: noise, duration: 2}
          cut: {type: sequence, inputs: [still, back], transition: fade}
          out: {type: discard, input: cut}"""
    output = cli("plan", write(tmp_path / "p.yaml", text)).output
    assert "Frames  25 at 10" in output and "1.500 s to 2.500 s: back, frames 0:10 at 10 a second" in output
    assert "trail, frames 10:20 at 10 a second, backwards" in output
    assert "above 'back': 30 more frames, starting afresh 10 times; a frame needs 3 before it ('trail' 3)" in output
