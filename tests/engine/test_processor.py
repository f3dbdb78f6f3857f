"""`Processor`: submit and receive, settings, edits and jumps in time."""

import json
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crossframe
from crossframe import EndOfStream, NodeError, PipelineError, UsageError, to_numpy
from crossframe.node.registry import registry
from crossframe.pipeline import editable
from support import python, run_python, shader, write

FETCH = "texelFetch(iChannel{}, ivec2(p), 0)"
CLOCK = shader("o = vec4(iFrame, iTime, 0, 1);")
GAIN = {"type": "shader", "input": "clock", "params": {"gain": 1}}
GAIN["code"] = (
    f"uniform float gain, lift; void mainImage(out vec4 o, vec2 p) {{ o = gain * {FETCH.format(0)} + lift; }}"
)


class Total:
    total = 0

    def __call__(self, image):
        self.total = self.total + image
        return self.total


SUMMED = {
    "clock": CLOCK,
    "gain": GAIN,
    "total": python(Total, "gain"),
    "out": shader(f"o = {FETCH.format(0)};", "total"),
}


def document(nodes, **keys):
    return {"size": "4x2", "format": "rgba32f", "fps": 10, "nodes": nodes, **keys}


def opened(nodes, window=None, **keys):
    return crossframe.open_pipeline(document(nodes, **keys), window=window)


def reds(processor):
    processor.flush()
    return [float(frame.array[0, 0, 0]) for frame in processor.receive()]


def step(processor, count=1, **keywords):
    for _ in range(count):
        processor.submit(**keywords)
    return reds(processor)


@pytest.fixture
def made(monkeypatch):
    """Adds the type `counted`, and counts how often each node of it is set up."""
    counts = Counter()

    class Keys(crossframe.Params):
        add: float = 0
        label: str = ""
        file: crossframe.InputFile | None = None

    class Counted(crossframe.Node[Keys], type="counted"):
        def setup(self, ctx):
            counts[ctx.name] += 1

        def process(self, frame, inputs, outputs):
            outputs[0][...] = inputs[0] + self.params.add

    monkeypatch.setitem(registry().types, "counted", Counted)
    return counts


def test_frames_wait_for_a_window_and_flush_finishes_them():
    with opened({"clock": CLOCK}, window=4) as pipeline, pipeline.processor("clock") as processor:
        assert [processor.submit() for _ in range(3)] == [0, 1, 2]
        assert processor.receive() == []
        processor.submit()
        assert [frame.index for frame in processor.receive()] == [0, 1, 2, 3]
        assert step(processor, 2) == [4, 5]
        assert processor.receive() == []


@pytest.mark.parametrize("window", [1, 3, 8])
def test_each_frame_keeps_its_own_time_settings_and_meta(window):
    with opened(SUMMED, window) as pipeline, pipeline.processor("gain", "out") as processor:
        for number in range(7):
            processor.submit(time=number * 0.5 + 1, set={"gain.params.gain": number}, meta={"take": number})
        processor.flush()
        gains, outs = zip(*processor.receive(), strict=True)
    assert [(frame.time, frame.meta) for frame in gains] == [(Fraction(n + 2, 2), {"take": n}) for n in range(7)]
    assert [to_numpy(frame.array)[0, 0, :2].tolist() for frame in gains] == [[n * n, n * (n / 2 + 1)] for n in range(7)]
    assert [float(frame.array[0, 0, 0]) for frame in outs] == [0, 1, 5, 14, 30, 55, 91]


def test_setting_numbers_needs_no_new_plan(monkeypatch):
    nodes = {**SUMMED, "out": {"type": "blur", "input": "total", "sigma": 1, "colorspace": "data"}}
    with opened(nodes) as pipeline, pipeline.processor("gain", "out") as processor:
        monkeypatch.setattr(editable, "make_plan", None)
        processor.submit(set={"gain.params.gain": 3, "out.sigma": 2})
        processor.submit(set={"gain.params.lift": 10})
        processor.submit(set={"gain.params.gain": {"expr": "frame * 100"}})
        processor.flush()
        assert [float(gain.array[0, 0, 0]) for gain, _ in processor.receive()] == [0, 13, 410]


def test_a_number_that_changes_what_a_node_gives_is_planned_for():
    nodes = {"grey": {"type": "solid", "format": "r8"}, "text": {"type": "text", "input": "grey", "text": "a"}}
    with opened(nodes) as pipeline, pipeline.processor("text") as processor:
        processor.submit()
        processor.submit(set={"text.color": [1, 0, 0]})
    assert [frame.image.format.name for frame in processor.receive()] == ["r8", "rgba8"]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"gain.params.gian": 2}, "gian"),
        ({"total.params.more": 2}, "more"),
        ({"gian.params.gain": 2}, "no node 'gian'"),
        ({"gain.code": "void mainImage(out vec4 o, vec2 p) { o = oops; }"}, "oops|gain"),
        ({"gain.input": "nowhere"}, "nowhere"),
        ({"size": "big"}, "1280x720"),
    ],
)
def test_a_wrong_setting_is_refused_and_changes_nothing(values, message):
    with opened(SUMMED) as pipeline, pipeline.processor("out") as processor:
        assert step(processor, 3) == [0, 1, 3]
        with pytest.raises(PipelineError, match=message):
            processor.submit(set=values)
        assert step(processor, 2) == [6, 10]


def test_an_edit_keeps_the_nodes_that_did_not_change(made, tmp_path):
    table = write(tmp_path / "table.txt", "1")
    nodes = {
        "clock": CLOCK,
        "a": {"type": "counted", "input": "clock", "file": str(table)},
        "b": {"type": "counted", "input": "a"},
        "c": {"type": "counted", "input": "b"},
    }
    with opened(nodes) as pipeline, pipeline.processor("c") as processor:

        def after(**changes):
            made.clear()
            processor.edit(document(nodes := {**latest, **changes}))
            latest.update(nodes)
            return step(processor), sorted(made)

        latest = dict(nodes)
        processor.edit(document(nodes))
        assert after() == ([0], [])
        assert after(b={**nodes["b"], "label": "new", "add": 10}) == ([11], ["b"])
        assert after(clock=shader("o = vec4(-iFrame);")) == ([8], [])
        assert after(between=shader(f"o = 2.0 * {FETCH.format(0)};", "a"), b={**latest["b"], "input": "between"}) == (
            [4],
            ["b"],
        )
        write(table, "22")
        assert after() == ([2], ["a"])
        assert after(clock={**latest["clock"], "size": "6x6"}) == ([0], ["a", "b", "c"])


def test_state_outlives_an_edit_elsewhere_and_not_a_reset():
    with opened(SUMMED) as pipeline, pipeline.processor("out") as processor:
        processor.submit(), processor.submit(), processor.submit()
        processor.edit(document({**SUMMED, "out": shader(f"o = -{FETCH.format(0)};", "total")}))
        assert step(processor) == [0, 1, 3, -6]
        processor.reset()
        assert step(processor, 2) == [-4, -9]


ACTIONS = st.one_of(
    st.tuples(st.just("submit"), st.integers(1, 5)),
    st.tuples(st.just("seek"), st.integers(0, 12)),
    st.tuples(st.just("gain"), st.integers(1, 3)),
    st.tuples(st.sampled_from(["flush", "reset", "edit"]), st.just(0)),
)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(ACTIONS, max_size=10), st.sampled_from([1, 2, 5]))
def test_any_order_of_calls_matches_arithmetic(actions, window):
    index, total, gain, expected = 0, 0, 1, []
    replaying = False
    with opened(SUMMED, window) as pipeline, pipeline.processor("out") as processor:
        for number, (action, value) in enumerate(actions):
            if action == "submit":
                total = gain * sum(range(index)) if replaying else total
                for _ in range(value):
                    assert processor.submit() == index
                    total, index, replaying = total + gain * index, index + 1, False
                    expected.append(total)
            elif action == "seek":
                processor.seek(value)
                while processor.replay and number % 2:
                    processor.warm_up()
                index, total = value, gain * sum(range(value))
                processor.submit()
                total, index = total + gain * index, index + 1
                expected.append(total)
            elif action == "gain":
                processor.set({"gain.params.gain": (gain := value)})
            elif action == "edit":
                processor.set(
                    {"out.code": f"void mainImage(out vec4 o, vec2 p) {{ o = {FETCH.format(0)}; }}//{number}"}
                )
            elif action == "reset":
                processor.reset()
                total = 0
            else:
                processor.flush()
        assert (reds(processor), processor.index) == (expected, index)


def test_seeking_replays_only_what_is_needed():
    nodes = {"clock": CLOCK, "mean": {"type": "temporal_average", "input": "clock", "frames": 3}}
    with opened(nodes, colorspace="data") as pipeline, pipeline.processor("mean") as processor:
        processor.seek(1000)
        assert (processor.replay, step(processor)) == (range(998, 1000), [999])
        processor.seek(10)
        assert (processor.replay, step(processor)) == (range(8, 10), [9])


def test_a_video_follows_the_time_that_is_given(tmp_path):
    counter = {"n": shader("o = vec4(vec3(iFrame) / 255.0, 1);", format="rgba8")}
    with opened(
        {**counter, "out": {"type": "write", "input": "n", "path": str(tmp_path / "a.mkv")}}, frames=30
    ) as first:
        first.render()
    with opened({"clip": {"type": "read", "path": str(tmp_path / "a.mkv")}}) as pipeline:
        with pipeline.processor() as processor:
            for time in (None, 2.5, 0.3, 0.39, None, 99):
                processor.submit(time=time)
            processor.seek(20)
            processor.submit()
        assert [int(frame.array[0, 0, 0]) for frame in processor.receive()] == [0, 25, 3, 3, 4, 29, 20]


def test_the_end_comes_after_every_frame():
    with opened(SUMMED, 4, frames=6) as pipeline, pipeline.processor(frames=slice(3, None)) as processor:
        with pytest.raises(EndOfStream, match="after 6 frames"):
            for _ in range(4):
                processor.submit()
        assert [float(frame.array[0, 0, 0]) for frame in processor.receive()] == [6, 10, 15]
        processor.seek(4)
        assert step(processor) == [10]


def recorder(folder):
    return {
        "camera": {"type": "input"},
        "dim": {"type": "adjust", "input": "camera"},
        "stills": {"type": "write", "input": "dim", "path": str(folder / "out/%d.npy")},
        "lines": {"type": "write", "input": "dim", "path": str(folder / "out/meta.jsonl")},
    }


def test_it_writes_what_is_submitted_once_it_is_finished(tmp_path):
    with opened(recorder(tmp_path)) as pipeline, pipeline.processor("dim", write=True) as processor:
        for level in (10, 20):
            processor.submit({"camera": np.full((2, 4, 3), level, "u1")}, time=level, meta={"level": level})
        processor.edit(document({**recorder(tmp_path), "dim": python(lambda image: image / 2, "camera")}))
        processor.submit({"camera": np.full((2, 4, 3), 60, "u1")})
        assert not list(tmp_path.glob("out/[!.]*"))
    assert [np.load(tmp_path / f"out/{index}.npy")[0, 0, 0] for index in range(3)] == [10, 20, 30]
    assert [int(frame.array[0, 0, 0]) for frame in processor.receive()] == [10, 20, 30]
    assert list(map(json.loads, (tmp_path / "out/meta.jsonl").read_text().splitlines())) == [
        {"index": 0, "time": 10, "level": 10},
        {"index": 1, "time": 20, "level": 20},
        {"index": 2, "time": 0.2},
    ]


def test_a_writer_outlives_an_edit_that_adds_stages(tmp_path):
    nodes = {"clock": CLOCK, "out": {"type": "write", "input": "clock", "path": str(tmp_path / "%d.npy")}}
    with opened(nodes, 2) as pipeline, pipeline.processor(write=True) as processor:
        step(processor, 3)
        stages = {**SUMMED, "shown": SUMMED["out"], "end": {"type": "discard", "input": "shown"}}
        processor.edit(document({**stages, **nodes}))
        step(processor, 2)
    assert [np.load(tmp_path / f"{index}.npy")[0, 0, 0] for index in range(5)] == [0, 1, 2, 3, 4]


def test_what_would_lose_an_output_s_frames_is_refused(tmp_path):
    frame = np.zeros((2, 4, 3), "u1")
    with opened(recorder(tmp_path)) as pipeline, pipeline.processor(write=True) as processor:
        processor.submit({"camera": frame})
        with pytest.raises(UsageError, match="lose the frames so far"):
            processor.submit({"camera": frame[:1]})
        with pytest.raises(UsageError, match="cannot seek"):
            processor.seek(0)
        processor.submit({"camera": frame})
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["0.npy", "1.npy", "meta.jsonl"]


def test_an_error_in_the_block_writes_nothing(tmp_path):
    with opened(recorder(tmp_path)) as pipeline:
        with pytest.raises(KeyError), pipeline.processor(write=True) as processor:
            processor.submit({"camera": np.zeros((2, 4, 3), "u1")})
            raise KeyError
        with pytest.raises(UsageError, match="closed"):
            processor.submit({"camera": np.zeros((2, 4, 3), "u1")})
    assert not list(tmp_path.iterdir())


def test_after_a_failure_it_goes_on_from_the_first_frame_that_was_lost():
    armed = [True]

    def once(image, frame):
        assert frame.index != 4 or not armed.pop() if armed else True

    with opened({"clock": CLOCK, "once": python(once, "clock")}, 3) as pipeline, pipeline.processor() as processor:
        with pytest.raises(NodeError, match="at frame 4"):
            for _ in range(6):
                processor.submit()
        assert processor.index == 3
        assert step(processor, 3) == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    "call",
    [
        lambda processor: processor.submit(time="soon"),
        lambda processor: processor.submit(time=float("nan")),
        lambda processor: processor.submit(time=-1),
        lambda processor: processor.submit(np.zeros((2, 2))),
        lambda processor: processor.submit({"clock": np.zeros((2, 2))}),
        lambda processor: processor.submit(meta=[1]),
        lambda processor: processor.submit(set="a=1"),
        lambda processor: processor.seek(1.5),
        lambda processor: processor.seek(-1),
    ],
)
def test_bad_calls(call):
    with opened({"clock": CLOCK}) as pipeline, pipeline.processor() as processor:
        with pytest.raises(UsageError):
            call(processor)
        assert step(processor) == [0]


def test_frames_in_flight_do_not_go_into_a_later_frame_s_place():
    place = np.zeros((2, 4, 4), "f4")
    with opened({"clock": CLOCK}, 4) as pipeline, pipeline.processor() as processor:
        processor.submit(), processor.submit()
        assert step(processor, into=place) == [0, 1, 2]


def test_a_shader_that_is_saved_broken_loses_no_frame_and_no_state(tmp_path):
    code = f"void mainImage(out vec4 o, vec2 p) {{ o = 1.0 + {FETCH.format(0)}; }}"
    nodes = {
        "before": {"type": "feedback", "input": "count"},
        "count": {"type": "shader", "file": str(write(tmp_path / "count.glsl", code)), "input": "before"},
        "out": {"type": "write", "input": "count", "path": str(tmp_path / "%d.npy")},
    }
    with opened(nodes) as pipeline, pipeline.processor(write=True) as processor:
        step(processor, 2)
        write(tmp_path / "count.glsl", code.replace("1.0", "oops"))
        with pytest.raises(crossframe.ShaderError):
            processor.edit(document(nodes))
        step(processor, 2)
    assert [np.load(tmp_path / f"{index}.npy")[0, 0, 0] for index in range(4)] == [1, 2, 3, 4]


@pytest.mark.parametrize("wrong", [{"crop.sise": "1x1"}, {"crop.size": "9000x9"}])
def test_before_the_first_frame_nothing_is_planned_from_a_guess_or_spoilt_by_a_wrong_setting(wrong):
    nodes = {"camera": {"type": "input"}, "crop": {"type": "crop", "input": "camera", "size": "1400x2"}}
    camera = {"camera": np.ones((2, 1500), "f4")}
    with opened(nodes) as pipeline, pipeline.processor() as processor:
        processor.seek(7)
        assert (processor.index, list(processor.replay)) == (7, [])
        with pytest.raises(PipelineError):
            processor.submit(camera, set=wrong)
        assert processor.submit(camera) == 7


def test_an_array_that_is_set_may_be_reused():
    nodes, reused = (
        {"a": python(lambda level: np.full((2, 4, 4), level[0]), params={"level": np.zeros(1)})},
        np.zeros(1),
    )
    with opened(nodes, 4) as pipeline, pipeline.processor() as processor:
        for reused[0] in range(4):
            processor.submit(set={"a.params.level": reused})
        assert reds(processor) == [0, 1, 2, 3]


def test_a_seek_is_exact_after_other_times_and_across_an_edit():
    with opened(SUMMED) as pipeline, pipeline.processor("out") as processor:
        processor.submit(time=100)
        processor.seek(3)
        processor.submit(), processor.flush()
        assert float(processor.receive()[-1].array[0, 0, 1]) == pytest.approx(0.1 + 0.2 + 0.3)
        processor.seek(8)
        processor.warm_up()
        processor.edit(document({**SUMMED, "gain": {**GAIN, "params": {"gain": 2}}}))
        assert step(processor) == [2 * 36]


@pytest.mark.parametrize("frames", [lambda: slice(0, None, 2), lambda: (2 * n for n in range(9))])
def test_the_chosen_frames_and_the_pipeline_s_overrides_outlive_an_edit(frames):
    pipeline = crossframe.open_pipeline(document(SUMMED), set={"gain.params.gain": 10})
    with pipeline, pipeline.processor("gain", frames=frames()) as processor:
        processor.submit(), processor.submit()
        processor.edit(document(SUMMED))
        assert step(processor) == [0, 20, 40]


def test_a_pipe_goes_on_after_a_node_has_failed():
    code = """
        import crossframe
        def fail(image, frame): assert frame.index != 1
        nodes = {"clip": {"type": "read", "path": "-"}, "f": {"type": "python", "function": fail, "input": "clip"}}
        with crossframe.open_pipeline({"nodes": nodes}, window=1) as pipeline, pipeline.processor() as processor:
            for seed in range(4):
                try:
                    processor.submit(set={"seed": seed})
                except crossframe.NodeError:
                    pass
        print([(frame.index, int(frame.array.max())) for frame in processor.receive()])
    """
    pipe = "YUV4MPEG2 W2 H2 F1:1 Cmono XCOLORRANGE=FULL\n" + "".join(f"FRAME\n{letter * 4}" for letter in "ABCD")
    assert run_python(code, input=pipe).stdout == "[(0, 65), (2, 67), (3, 68)]\n"
