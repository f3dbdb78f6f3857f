"""Keys that follow the picture or the rate, `noise()`, and keyframes' values and easings."""

import json
from typing import Annotated

import numpy as np
import pytest
from PIL import Image
from scipy.optimize import brentq

import crossframe
from crossframe import Colour, Measured, Node, Params, PipelineError
from support import cli, render, write


class ProbeParams(Params):
    x: Annotated[float, Measured("width")] = 0
    y: Annotated[int, Measured("height")] = 0
    count: Annotated[int, Measured("frames")] = 0
    color: Colour = (0, 0, 0, 0)
    points: list[tuple[Annotated[float, Measured("width")], Annotated[float, Measured("height")]]] = [(0, 0)]  # noqa: RUF012


class Probe(Node[ProbeParams]):
    """Gives its parameters as an array."""

    inputs = (0, 1)

    def describe(self, ctx):
        return crossframe.ArrayType((9,), "float64")

    def process(self, frame, inputs, outputs):
        it = self.params
        outputs[0][...] = frame.xp.asarray([it.x, it.y, it.count, *it.color, *it.points[-1]])


def probe(frames=(0,), top=None, others=None, name="p", **keys):
    nodes = {"p": {"type": f"{__file__}:Probe", **keys}, **(others or {})}
    with crossframe.open_pipeline({"size": "200x50", "fps": 10, **(top or {}), "nodes": nodes}) as pipeline:
        return np.array([crossframe.to_numpy(frame.array) for frame in pipeline.frames(name, frames=frames)])


SMALL = {"a": {"type": "solid"}, "b": {"type": "resize", "input": "a", "size": "40x"}}


def test_per_cent_and_seconds_follow_the_nodes_own_picture_and_rate():
    keys = {"x": "12.5%", "y": "25 %", "count": "1.5s"}
    assert probe(**keys)[0, :3].tolist() == [25, 13, 15]
    assert probe(**keys, input="b", others=SMALL, top={"fps": "30000/1001"})[0, :3].tolist() == [5, 3, 45]
    assert probe(**keys, size="8x4")[0, :2].tolist() == [1, 1]
    with pytest.raises(PipelineError, match="count"):
        probe(count="50%")


def test_a_chain_of_measured_nodes_and_a_limit_that_only_the_real_size_meets():
    nodes = {"n0": {"type": "solid"}}
    for at in range(1, 4):
        nodes[f"n{at}"] = {"type": "pad", "input": f"n{at - 1}", "border": "50%"}
    nodes["last"] = {"type": "pad", "input": "n3", "border": {"expr": "50 - height"}}
    assert render(nodes, "last")[0].shape == (52, 54, 4)


def test_width_height_and_duration_in_expressions():
    found = probe([0, 5], {"frames": "2s"}, SMALL, input="b", x={"expr": "width * time / duration + height"})
    assert found[:, 0].tolist() == [10, 20]
    with pytest.raises(PipelineError, match="nothing sets a length"):
        probe(x={"expr": "time / duration"})


def test_a_node_called_height_is_still_a_link():
    height = {"type": "python", "function": lambda: 7.0, "shape": []}
    assert probe(others={"height": height}, x={"expr": "height + width"})[0, 0] == 207


def test_upstream_of_a_time_map_duration_is_that_of_the_part():
    nodes = {
        "title": {"type": "solid", "color": {"expr": "time / duration"}},
        "short": {"type": "retime", "input": "title", "duration": 0.2},
        "long": {"type": "retime", "input": "title", "duration": 0.5},
        "cut": {"type": "sequence", "inputs": ["short", "long"]},
    }
    levels = [frame[0, 0, 0] for frame in render(nodes, "cut", fps=10, format="rgba32f")]
    assert levels == pytest.approx([0, 0.5, 0, 0.2, 0.4, 0.6, 0.8])


def test_seconds_count_at_the_rate_of_the_nodes_clock(tmp_path):
    Image.new("RGB", (8, 6)).save(tmp_path / "a.png")
    nodes = {
        "clip": {"type": "read", "path": str(tmp_path / "a.png"), "fps": 5, "duration": 1},
        "fade": {"type": "solid", "color": {"keyframes": [{"frame": 0, "value": 0}, {"frame": "1s", "value": 1}]}},
        "both": {"type": "composite", "inputs": ["clip", "fade"]},
        "cut": {"type": "retime", "input": "both"},
    }
    assert [frame[0, 0, 0] for frame in render(nodes, "cut", fps=10)[::2]] == [0, 51, 102, 153, 204]


def test_a_key_that_is_read_once_takes_its_inputs_duration():
    nodes = {
        "black": {"type": "solid"},
        "white": {"type": "solid", "color": "white"},
        "clip": {"type": "retime", "input": "black", "duration": 0.5},
        "end": {"type": "composite", "inputs": ["clip", "white"], "at": {"expr": "duration - 0.2"}},
    }
    assert [frame[0, 0, 0] for frame in render(nodes, "end", fps=10)] == [0, 0, 0, 255, 255]


def test_a_key_that_is_read_once_takes_plain_arithmetic():
    nodes = {
        "black": {"type": "solid"},
        "white": {"type": "solid", "color": "white"},
        "end": {"type": "composite", "inputs": ["black", "white"], "at": {"expr": "1 / 5"}},
    }
    assert [frame[0, 0, 0] for frame in render(nodes, "end", fps=10, frames=4)] == [0, 0, 255, 255]


def test_seconds_in_frames_history_and_the_flags(tmp_path):
    nodes = {
        "a": {"type": "solid"},
        "b": {"type": "feedback", "input": "a", "history": "0.3s"},
        "out": {"type": "write", "input": "b", "path": "%02d.png"},
    }
    file = write(tmp_path / "p.yaml", json.dumps({"size": "2x2", "fps": 10, "frames": "2s", "nodes": nodes}))
    shown = cli("plan", file, "--frames", "1s:").stdout
    assert "Frames  10 " in shown and "frames 7:10 first" in shown
    assert cli("render", file, "--frames", "0.25s:0.5s", "--resume", "--part-frames", "0.1s").exit_code == 0
    assert cli("render", file, "--frames", "1.5s").exit_code == 0
    assert sorted(path.stem for path in tmp_path.glob("*.png")) == ["03", "04", "15"]
    assert cli("render", file, "--frames", "2s").exit_code == 2


@pytest.mark.parametrize(
    ("size", "expected"),
    [("360x", (360, 202)), ("x90", (160, 90)), ("x45", (80, 45)), ("25%", (160, 90)), ("10%x", (64, 36))],
)
def test_a_side_follows_the_other_and_is_even_unless_it_is_exact(size, expected):
    nodes = {"a": {"type": "solid"}, "b": {"type": "resize", "input": "a", "size": size}}
    assert render(nodes, "b", size="640x360")[0].shape[1::-1] == expected


def test_a_resize_with_only_a_fit_takes_the_pipelines_size():
    nodes = {
        "a": {"type": "solid", "size": "4x4", "color": "white"},
        "b": {"type": "resize", "input": "a", "fit": "contain"},
    }
    assert render(nodes, "b", size="4x8")[0][:, 0, 0].tolist() == [0, 0, 255, 255, 255, 255, 0, 0]


def test_the_top_level_size_follows_the_first_source(tmp_path):
    Image.new("RGB", (30, 60)).save(tmp_path / "a.png")
    nodes = {"a": {"type": "solid"}, "photo": {"type": "read", "path": str(tmp_path / "a.png")}}
    assert render(nodes, "a", size="10x")[0].shape == (20, 10, 4)


def test_a_first_source_takes_per_cent_of_its_own_file_once(tmp_path):
    Image.new("RGB", (80, 64)).save(tmp_path / "a.png")
    nodes = {
        "photo": {"type": "read", "path": str(tmp_path / "a.png"), "size": "50%"},
        "held": {"type": "retime", "input": "photo", "duration": 1},
    }
    assert render(nodes, "held", size=None, frames=1)[0].shape == (32, 40, 4)


def test_per_cent_keeps_the_shape_of_pixels_that_are_not_square(tmp_path):
    Image.new("RGB", (40, 20)).save(tmp_path / "a.png", dpi=(100, 200))
    nodes = {
        "photo": {"type": "read", "path": str(tmp_path / "a.png")},
        "half": {"type": "resize", "input": "photo", "size": "50%"},
    }
    assert render(nodes, "half")[0].shape == (10, 40, 4)


def test_noise_is_smooth_seeded_and_the_same_in_any_range():
    keys = {"x": {"expr": "noise(time)"}, "color": [{"expr": "noise()"}, {"expr": "noise(time, 1)"}, 0]}
    found = probe(range(600), **keys)
    first, same, other = found[:, 0], found[:, 3], found[:, 4]
    assert (first == same).all() and abs(np.corrcoef(first, other)[0, 1]) < 0.3
    assert 0 <= first.min() < 0.1 and 0.9 < first.max() <= 1 and abs(np.diff(first)).max() <= 0.15
    assert probe([77], **keys)[0, 0] == first[77] != probe([77], {"seed": 1}, **keys)[0, 0]


def test_keyframes_mix_pixels_with_per_cent_and_take_lists_of_points():
    points = {"keyframes": {0: [[0, 0], [10, "100%"]], "1s": [[0, 0], ["50%", 0]]}}
    x = {"keyframes": [{"frame": 0, "value": "-10%"}, {"frame": "1s", "value": "10%"}]}
    assert probe([0, 5, 10], x=x, points=points)[:, [0, 7, 8]].tolist() == [[-20, 10, 50], [0, 55, 25], [20, 100, 0]]


@pytest.mark.parametrize(
    ("first", "last", "middle"),
    [
        ("red", "#00f", [0.5, 0, 0.5, 1]),
        ("#f00", [0, 1, 0], [0.5, 0.5, 0, 1]),
        ("transparent", "white", [1, 1, 1, 0.5]),
    ],
)
def test_keyframes_take_colours_and_a_transparent_one_does_not_tint(first, last, middle):
    assert probe([5], color={"keyframes": {0: first, 1: last}})[0, 3:7].tolist() == middle


def test_a_shaders_vec3_takes_keyframes_of_colours():
    code = "uniform vec3 c; void mainImage(out vec4 o, vec2 p) { o = vec4(c, 1); }"
    nodes = {"a": {"type": "shader", "code": code, "params": {"c": {"keyframes": {0: "black", 1: "#ff0000"}}}}}
    assert render(nodes, "a", frames=[2], fps=10)[0][0, 0].tolist() == [51, 0, 0, 255]


def eased(easing):
    return probe(range(101), {"fps": 100}, x={"keyframes": {0: 0, 1: 1}, "easing": easing})[:, 0]


@pytest.mark.parametrize("easing", [[0.25, 0.1, 0.25, 1], "cubic-bezier(.25, .1, .25, 1)"])
def test_bezier_agrees_with_a_root_finder(easing):
    def along(a, b, t):
        return 3 * (1 - t) ** 2 * t * a + 3 * (1 - t) * t**2 * b + t**3

    times = [brentq(lambda t, x=x: along(0.25, 0.25, t) - x, 0, 1) for x in np.linspace(0, 1, 101)]
    assert eased(easing) == pytest.approx([along(0.1, 1, t) for t in times], abs=1e-8)


@pytest.mark.parametrize(
    ("easing", "low", "high"),
    [("back-in", -0.1, 1), ("back-out", 0, 1.1), ("back-in-out", -0.05, 1.05), ("spring", 0, 1.226)],
)
def test_back_and_spring_overshoot_and_meet_their_keyframes(easing, low, high):
    values = eased(easing)
    assert [values[0], values[-1], values.min(), values.max()] == pytest.approx([0, 1, low, high], abs=1e-3)
    assert abs(np.diff(values)).max() < 0.1


@pytest.mark.parametrize(
    ("animation", "words"),
    [
        ({"keyframes": {0: 0}, "easing": "sprnig"}, "Did you mean 'spring'"),
        ({"keyframes": {0: 0}, "easing": [2, 0, 0, 1]}, "each x from 0 to 1"),
        ({"keyframes": {0: "reddish"}}, "a colour or a list"),
        ({"keyframes": {0: "red", 1: "5%"}}, "all must be"),
        ({"keyframes": {0: [[0, 0]], 1: [[0, 0], [1, 1]]}}, "same number of values"),
    ],
)
def test_wrong_keyframes_are_refused(animation, words):
    with pytest.raises(PipelineError, match=words):
        probe(x=animation)
