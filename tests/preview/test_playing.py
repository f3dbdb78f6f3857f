"""Time, stepping, choosing a node and the mouse."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crossframe import PipelineError
from crossframe.media import write_image
from crossframe.node.time import Source, Timeline
from crossframe.preview.playhead import Playhead


def pipeline(body, top="frames: 20", keys="", more=""):
    code = f"void mainImage(out vec4 o, vec2 p) {{ {body} }}"
    main = f"{{type: shader, opaque: false, code: '{code}', {keys}}}"
    return f"size: 4x4\nfps: 10\nformat: rgba32f\n{top}\nnodes:\n{more}\n  main: {main}\n"


def summing(term, top="frames: 20"):
    body = f"o = texelFetch(iChannel0, ivec2(p), 0) + {term};"
    return pipeline(body, top, "input: before", "  before: {type: feedback, input: main}")


INDEX = pipeline("o = vec4(iFrame);")


def test_a_stateless_graph_skips_and_loops(studio):
    studio.open(INDEX)
    for now, index in [(100, 0), (100.05, 0), (100.15, 1), (101.25, 12), (102.35, 3), (108.95, 9)]:
        assert studio.at(now) == index == studio.pixel()[0]


def test_a_stateful_graph_slows_down_and_loops_from_a_clean_state(studio):
    studio.open(summing("1.", "frames: 3"))
    assert [(studio.at(now), studio.pixel()[0]) for now in range(5)] == [(0, 1), (1, 2), (2, 3), (0, 1), (1, 2)]


def test_with_no_length_it_plays_on(studio):
    studio.open(pipeline("o = vec4(iTime);", top=""))
    assert [studio.at(0), studio.at(500.05), studio.pixel()[0]] == [0, 5000, 500]


def test_a_pause_does_not_count(studio):
    player = studio.open(INDEX)
    assert [studio.at(0), studio.at(0.55)] == [0, 5]
    player.play(False)
    assert studio.at(7) == 5
    player.play(True)
    assert [studio.at(9), studio.at(9.15)] == [5, 6]


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.integers(1, 9), min_size=1, max_size=8), st.lists(st.integers(0, 40), max_size=8))
def test_a_variable_rate_keeps_its_own_times(lengths, waits):
    starts = np.cumsum([0, *lengths]).tolist()
    clock = Source(Fraction(1), len(lengths), lambda index: Fraction(starts[index]))
    playhead = Playhead()
    playhead.timeline = Timeline(Fraction(1), len(lengths), clock)
    playhead.advance(0, may_skip=True)
    each_second = np.repeat(range(len(lengths)), lengths)
    for now in np.cumsum(waits).tolist():
        playhead.advance(now + 0.5, may_skip=True)
        assert playhead.index == each_second[now % len(each_second)]


def test_stepping_a_stateful_graph_gives_the_frames_of_a_render(studio):
    player = studio.open(summing("float(iFrame)"))
    for asked, index in [(6, 6), (7, 7), (6, 6), (2, 2), (99, 19), (-1, 0)]:
        assert studio.seek(asked)[0] == sum(range(index + 1))
    player.seek(10)
    player.work()
    assert (player.replayed, player.shown, player.picture.read()[0, 0, 0]) == (2, ("main", 0), 0)


def test_a_short_history_replays_only_that(studio):
    player = studio.open(INDEX + "  mean: {type: temporal_average, input: main, frames: 3}")
    for index in (15, 14):
        player.seek(index)
        assert (studio.settle(), studio.pixel()[1]) == (
            3,
            pytest.approx(np.average([-2, -1, 0], weights=range(index - 2, index + 1)) + index),
        )


@pytest.mark.parametrize("path", ["f_%02d.png", "clip.mkv"])
def test_files_are_read_in_any_order(studio, path):
    from crossframe import open_pipeline

    for index in range(24):
        write_image(studio.folder / f"f_{index:02}.png", np.full((16, 16, 4), (index * 10, 0, 0, 255), np.uint8))
    nodes = {
        "in": {"type": "read", "path": studio.folder / "f_%02d.png"},
        "out": {"type": "write", "input": "in", "path": studio.folder / "clip.mkv"},
    }
    with open_pipeline({"nodes": nodes}) as maker:
        maker.render()
    studio.open(f"nodes:\n  clip: {{type: read, path: '{path}'}}")
    for index in (1, 2, 3, 2, 2, 20, 21, 22, 23, 0, 5, 6, 4, 23):
        assert studio.seek(index) == [index * 10, 0, 0, 255]


def test_a_stream_plays_once_and_in_order(studio, monkeypatch):
    from crossframe import EndOfStream, Node, Params
    from crossframe.node.registry import registry

    class Three(Node[Params]):
        inputs, source, count = (0, 0), Source(stream=True), 0

        def advance(self, frame):
            self.count += 1
            if self.count > 3:
                raise EndOfStream

        def process(self, frame, inputs, outputs):
            outputs[0][...] = self.count

    monkeypatch.setitem(registry().types, "three", Three)
    player = studio.open("size: 4x4\nnodes:\n  a: {type: three}")
    assert [studio.at(now) for now in range(6)] == [0, 1, 2, 2, 2, 2]
    assert (studio.seek(0)[0], player.playhead.playing, player.error) == (3, False, None)


OUTPUTS = """
size: 4x4
nodes:
  pair: {type: python, function: "f.py:pair", outputs: [low, high]}
  out: {type: write, input: pair.high, path: out/f.png}
  log: {type: statistics, input: pair, path: out/s.csv}
"""
PAIR = "import numpy as np\ndef pair(): return {'low': np.full((4, 4, 4), 0.2), 'high': np.full((4, 4, 4), 0.8)}"


def test_every_output_can_be_shown_and_none_is_written(studio):
    studio.save("f.py", PAIR)
    player = studio.open(OUTPUTS)
    seen = []
    for _ in range(4):
        seen.append((player.view, studio.pixel()[0]))
        player.show(player.views.beside(player.view, 1))
    assert seen == [("pair.high", 204), ("log", 51), ("pair", 51), ("pair.high", 204)]
    player.stop()
    assert sorted(path.name for path in studio.folder.iterdir()) == ["f.py", "p.yaml"]


def test_the_node_to_start_on(studio):
    studio.save("f.py", PAIR)
    assert [studio.open(OUTPUTS).views.find(name) for name in ("pair.low", "out")] == ["pair", "pair.high"]
    with pytest.raises(PipelineError, match=r"Did you mean 'pair\.high'"):
        studio.open(OUTPUTS, "pair.hihg")


def test_the_mouse_is_shadertoys(studio):
    player = studio.open(pipeline("o = iMouse;", keys="mouse: [1, 1, 0, 0]"))
    studio.at(0)
    player.mouse.move(0.5, 0.5)
    assert (studio.at(0.15), studio.pixel()) == (1, [4, 4, 0, 0])
    player.mouse.press(0.25, 0.5)
    assert (studio.at(0.25), studio.pixel()) == (2, [1, 2, 1, 2])
    player.play(False)
    player.mouse.move(0.75, 7)
    assert studio.pixel() == [3, 4, 1, -2]
    player.mouse.release()
    assert (studio.pixel(), player.shown) == ([3, 4, -1, -2], ("main", 2))


def test_a_click_between_two_frames_is_seen(studio):
    player = studio.open(pipeline("o = iMouse;"))
    studio.at(0)
    player.mouse.press(0.25, 0.5)
    player.mouse.release()
    assert [(studio.at(now), studio.pixel()[2]) for now in (0.15, 0.25)] == [(1, 1), (2, -1)]


def test_a_replay_paints_what_was_painted(studio):
    player = studio.open(summing("(iMouse.z > 0. ? iMouse.x : 0.)"))
    player.play(False)
    studio.seek(3)
    player.mouse.press(0.25, 0.5)
    assert studio.pixel()[0] == 1
    player.mouse.move(0.5, 0.5)
    assert [studio.pixel()[0], studio.seek(4)[0]] == [2, 4]  # frame 3 is drawn anew, not twice
    player.seek(5)
    player.mouse.release()
    assert [studio.seek(index)[0] for index in (5, 3, 2, 9)] == [4, 2, 0, 4]
    player.rewind()
    assert studio.seek(9)[0] == 0


def test_frames_that_are_jumped_over_see_the_mouse_where_it_was_left(studio):
    player = studio.open(summing("iMouse.x"))
    player.play(False)
    player.mouse.press(0.25, 0.5)
    player.mouse.release()
    assert [studio.pixel()[0], studio.seek(5)[0], studio.seek(4)[0]] == [1, 6, 5]


def test_an_edit_plays_in_time_and_its_parts_can_be_shown(studio):
    parts = """
  slow: {type: retime, input: main, speed: 0.5, duration: 1}
  back: {type: retime, input: main, speed: -1, start: 3, duration: 1}
  cut: {type: sequence, inputs: [slow, back]}
  out: {type: discard, input: cut}"""
    player = studio.open(pipeline("o = vec4(iFrame);", top="", more=parts))
    shown = [(studio.at(now), player.picture.read()[0, 0, 0]) for now in (0, 0.55, 1.25, 1.35, 2.35)]
    assert shown == [(0, 0), (5, 2), (12, 27), (13, 26), (3, 1)]
    player.show("back")
    studio.settle()
    assert (player.playhead.length, player.picture.read()[0, 0, 0]) == (10, 26)
