"""What people type by mistake or by habit gives the picture that they meant, or a message that names the cause."""

import signal
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest

import crossframe
from crossframe import CrossframeWarning, NodeError, PipelineError, UsageError
from crossframe.errors import missing, suggest
from crossframe.media import read_image, write_image
from support import cli, constant, corpus, python, render, wait_for, write

GREY = constant(np.full((6, 8), 100, np.uint8))
WHITE = {"type": "solid", "color": "white"}
Y4M = b"YUV4MPEG2 W8 H6 F25:1 C444\n" + (b"FRAME\n" + bytes([128]) * 144) * 3
PIPED = "nodes:\n  clip: {type: read, path: '-'}\n  out: {type: discard, input: clip}\n"


def pixel(nodes, frame=0, **settings):
    return render(nodes, "n", frames=[frame], **settings)[0][0, 0].tolist()


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("{type: text, text: Hello, world}", "'world' stands alone"),
        ("{type: noise, mean: 0,25}", "'25' stands alone"),
        ("{type: solid, color:red}", "Write color: red"),
        ("{type: solid, color: {expr: min(time, 1)}}", "put quotes round"),
        ("\n    type: solid\n    colr:", "Did you mean 'color'"),
        ("\n    type: read\n    path: ####.png", "####.png starts a YAML comment"),
        ('{\n    // a note\n    "type": "solid"}', "// starts no comment"),
        ("{type: \uff53\uff4f\uff4c\uff49\uff44}", "Did you mean 'solid'"),
        ("{type: write, input: out, path: 'ftp://host.invalid/live/a.mp4'}", "ftp:// starts a URL"),
        ("{type: noise, mean: sin(time)}", '{expr: "sin(time)"}'),
        ("{type: noise, mean: {expr: sin(t)}}", "Did you mean 'time'"),
        ("{type: read, file: a.png}", "Did you mean 'path'"),
        ("{type: gaussian_blur}", "Did you mean 'blur'"),
        ("{type: noise, params: {mean: 1}}", "takes its keys directly"),
        ("{type: blur, input: p.yaml}", "{type: read, path: p.yaml}"),
        ("{type: composite, input: [a, b]}", "write `inputs:`"),
        ("{type: mesh, path: p.yaml}", "node 'n': "),
    ],
)
def test_a_slip_in_the_file_is_named(tmp_path, node, message):
    result = cli("plan", write(tmp_path / "p.yaml", f"nodes:\n  n: {node}\n  out: {{type: discard, input: n}}\n"))
    assert result.exit_code == 2
    assert message in result.stderr


def test_empty_values_and_json_are_no_lone_keys(tmp_path):
    text = '{"size":"8x6", nodes: {n: {type: solid, format: , color: }, out: {"type":"discard", input: n}}}'
    assert cli("plan", write(tmp_path / "p.yaml", text)).exit_code == 0


def test_an_animation_that_ends_out_of_range_is_refused_when_planning():
    fade = {"type": "composite", "inputs": ["w", "w"], "opacity": {"expr": "time"}}
    spec = {"frames": 60, "nodes": {"w": WHITE, "n": fade, "out": {"type": "discard", "input": "n"}}}
    with crossframe.open_pipeline(spec) as pipeline:
        assert len(pipeline.plan(frames=range(31)).frames) == 31
        with pytest.raises(PipelineError, match="at frame 59, opacity"):
            pipeline.plan()


def test_a_caret_is_a_power():
    assert pixel({"n": {"type": "solid", "color": {"expr": "(frame^2 + 1) / 255"}}}, 5) == [26, 26, 26, 255]


@pytest.mark.parametrize(
    ("typed", "meant"), [("'007'", "007"), ('"a b"', "a b"), ("[draft] 2", "[draft] 2"), ("#1", "#1"), ("'", "'")]
)
def test_set_reads_quotes_and_leaves_stray_brackets(tmp_path, typed, meant):
    write(tmp_path / "say.py", "def say(image, text: str):\n    print(f'<{text}>')\n")
    nodes = "nodes: {a: {type: solid}, n: {type: python, function: 'say.py:say', input: a, outputs: []}}"
    result = cli("render", write(tmp_path / "p.yaml", nodes), "--set", "size=2x2", "--set", f"n.params.text={typed}")
    assert f"<{meant}>" in result.stderr


def test_a_wrong_override_is_not_blamed_on_the_file(tmp_path):
    assert "--set fps: " in cli("plan", write(tmp_path / "p.yaml", PIPED), "--set", "fps=0").stderr


def test_an_override_of_a_whole_node_shows_the_dotted_form():
    with pytest.raises(PipelineError, match=r"n\.color"):
        crossframe.open_pipeline({"nodes": {"n": WHITE}}, set={"n": {"color": 0}})
    with pytest.raises(UsageError, match="Give a dict"):
        crossframe.open_pipeline({"nodes": {"n": WHITE}}, set=["n.color=0"])


def test_named_inputs_go_to_the_arguments_of_those_names():
    nodes = {"w": WHITE, "k": {"type": "solid", "color": 0.2}}
    for inputs in ({"b": "k", "a": "w"}, {"b": "k", "other": "w"}, {"x": "w", "y": "k"}):
        nodes["n"] = {"type": "python", "function": lambda a, b: (a - b)[..., :3], "inputs": inputs}
        assert pixel(nodes) == [204, 204, 204, 255]


@pytest.mark.gpu
def test_named_inputs_go_to_a_kernel_s_pointers_of_those_names():
    code = """__global__ void first(const unsigned* a, const unsigned* b, unsigned* out, int width, int height) {
        if (blockIdx.x + blockIdx.y + threadIdx.x + threadIdx.y == 0) out[0] = a[0];
    }"""
    kernel = {"type": "kernel", "function": "first", "code": code, "inputs": {"b": "k", "a": "w"}}
    assert pixel({"w": WHITE, "k": {"type": "solid"}, "n": kernel}) == [255] * 4


@pytest.mark.parametrize("function", ["fx.py:fill", "slips_{name}:fill"])
def test_each_pipeline_imports_the_files_beside_it(tmp_path, monkeypatch, function):
    monkeypatch.setattr(sys, "path", list(sys.path))
    code = "from slips_level import LEVEL\ndef fill(image):\n    image[...] = LEVEL / 255\n"
    for level in (10, 20):
        (folder := tmp_path / str(level)).mkdir()
        write(folder / "slips_level.py", f"LEVEL = {level}")
        write(folder / "fx.py", code)
        write(folder / "slips_module.py", code)
        node = f"{{type: python, function: '{function.format(name='module')}', input: a}}"
        write(folder / "p.yaml", f"size: 2x2\nnodes: {{a: {{type: solid}}, n: {node}}}")
    for level in (10, 20, 10):
        with crossframe.open_pipeline(tmp_path / str(level) / "p.yaml") as pipeline:
            assert [int(frame.array[0, 0, 0]) for frame in pipeline.frames("n")] == [level]


def test_paths_inside_other_types_are_resolved_too():
    seen = []

    def look(image, one: Path | None = None, many: list[Path] = ()):
        seen.extend([one, *many])

    pixel({"w": WHITE, "n": python(look, "w", params={"one": "a", "many": ["b"]})})
    assert seen == [Path.cwd() / "a", Path.cwd() / "b"]


class Decay:
    def __init__(self, rate=0.5): ...
    def __call__(self, image): ...


def yields(image):
    yield image


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (python(Decay, "w", params={"rate": 1}), "parameter of __init__"),
        (python(yields, "w"), "`yield`"),
        (python(lambda image, time: image, "w"), "argument 'time' is missing"),
        (python(lambda image, gain=1: image, "w", gain=2), "go under `params:`"),
    ],
)
def test_a_wrong_signature_is_explained_when_planning(node, message):
    with pytest.raises(PipelineError, match=message):
        pixel({"w": WHITE, "n": node})


def test_an_exception_names_its_frame_and_the_user_s_node():
    mesh = {"type": "mesh", "shape": "box", "deform": lambda vertices, frame: None if frame.index < 3 else 1 / 0}
    with pytest.raises(NodeError, match=r"node 'n': at frame 3, .*ZeroDivisionError"):
        render({"n": mesh}, "n", frames=5)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ({"w": WHITE, "n": python(lambda image: image * 0.5, "w", input_format="rgba8")}, "floats up to 127.5"),
        ({"g": GREY, "n": python(lambda v: crossframe.namespace(v).dstack([v, 0 * v, v]), "g")}, "keeps only red"),
        ({"n": {"type": "solid", "color": [255, 128, 0]}}, "Divide by 255"),
    ],
)
def test_values_that_are_surely_lost_get_a_warning(nodes, message):
    with pytest.warns(CrossframeWarning, match=message):
        pixel(nodes)


@pytest.mark.parametrize(
    ("node", "expected"),
    [
        ({"type": "pad", "border": 1, "color": "blue"}, [0, 0, 255, 255]),
        ({"type": "pad", "border": 1, "color": "white"}, 255),
        ({"type": "pad", "border": 1, "color": "red", "format": "r8"}, 255),
        ({"type": "resize", "size": "8x20", "fit": "contain", "color": "blue"}, [0, 0, 255, 255]),
        ({"type": "adjust", "gain": [0, 1, 2]}, [0, 100, 200, 255]),
        ({"type": "text", "text": ".", "font_size": 4, "color": "blue"}, [100, 100, 100, 255]),
    ],
)
def test_a_grey_picture_takes_colour(node, expected):
    assert pixel({"g": GREY, "n": {**node, "input": "g"}}) == expected


def test_a_grey_picture_takes_a_lut_s_tint(tmp_path):
    file = write(tmp_path / "tint.cube", "LUT_1D_SIZE 2\n0 0 0\n1 0.5 0\n")
    assert pixel({"g": GREY, "n": {"type": "lut", "file": file, "input": "g"}}) == [100, 50, 0, 255]


@pytest.mark.parametrize("frames", [5, "1:3", [1.5], slice(0, 2.5)])
def test_frames_that_are_no_indices_are_refused(frames):
    with crossframe.open_pipeline({"nodes": {"n": WHITE}}) as pipeline, pytest.raises(UsageError, match="range"):
        pipeline.frames("n", frames=frames)


def test_suggestions_are_not_far_fetched(tmp_path):
    assert "Did you" not in suggest("radius", ["inputs", "edge"])
    assert "'fx.py'" in suggest("FX.PY", ["fx.py", "h.py"])
    (tmp_path / "link").symlink_to("gone")
    assert "a link to gone" in missing(tmp_path / "link")
    assert "a pipe or a device" in missing(Path("/dev/null"))


def command(*arguments):
    return [sys.executable, "-m", "crossframe", *map(str, arguments)]


def test_a_range_past_the_end_of_a_pipe_fails(tmp_path):
    file = write(tmp_path / "p.yaml", PIPED)
    result = subprocess.run(command("render", file, "--frames", "3:"), input=Y4M, capture_output=True, timeout=60)
    assert result.returncode == 2
    assert b"ended before frame 3" in result.stderr


def test_a_stalled_pipe_can_be_interrupted(tmp_path):
    write(tmp_path / "fx.py", "def mark(image):\n    open(__file__ + '.seen', 'w').close()\n")
    file = write(tmp_path / "p.yaml", PIPED + "  n: {type: python, function: 'fx.py:mark', input: clip, outputs: []}")
    with subprocess.Popen(command("render", file, "--window", 1), stdin=subprocess.PIPE) as process:
        process.stdin.write(Y4M)
        process.stdin.flush()
        wait_for(tmp_path / "fx.py.seen", process)
        process.send_signal(signal.SIGTERM)
        assert process.wait(20) == 130


def test_a_pipe_that_is_silent_from_the_start_can_be_interrupted(tmp_path):
    code = "import signal, crossframe.cli, av; signal.signal(signal.SIGALRM, signal.default_int_handler)"
    code += "; signal.alarm(3); crossframe.cli.main()"
    arguments = [sys.executable, "-c", code, "render", write(tmp_path / "p.yaml", PIPED)]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.wait(30) == 130
        assert process.stderr.read() == b"interrupted\n"


def test_a_full_disk_under_standard_output_is_one_message():
    with open("/dev/full", "w") as full:
        result = subprocess.run(command("nodes", "blur"), stdout=full, stderr=subprocess.PIPE, text=True, timeout=60)
    assert result.returncode == 1
    assert result.stderr == "error: cannot write the output: No space left on device\n"


def test_a_signal_that_a_drivers_thread_receives_still_interrupts(tmp_path):
    """It wakes no other thread, so the main one must not wait for the pipe without a limit."""
    code = """
        import signal, threading
        def mark(image):
            threading.Timer(1, lambda: signal.pthread_kill(threading.get_ident(), signal.SIGTERM)).start()
    """
    write(tmp_path / "fx.py", code)
    file = write(tmp_path / "p.yaml", PIPED + "  n: {type: python, function: 'fx.py:mark', input: clip, outputs: []}")
    with subprocess.Popen(command("render", file, "--window", 1), stdin=subprocess.PIPE) as process:
        process.stdin.write(Y4M)
        process.stdin.flush()
        assert process.wait(30) == 130


def test_a_video_that_nothing_gives_a_length_says_so(tmp_path):
    nodes = {"a": {"type": "solid"}, "out": {"type": "write", "input": "a", "path": tmp_path / "a.mp4"}}
    with crossframe.open_pipeline({"size": "16x16", "nodes": nodes}) as pipeline:
        with pytest.warns(crossframe.CrossframeWarning, match=r"one frame\. Set `frames:`"):
            assert pipeline.render().frames == 1
        with warnings.catch_warnings(action="error"):
            assert pipeline.render(range(3)).frames == 3


@pytest.mark.parametrize(("path", "reason"), [("file/a.png", "file is not a folder"), ("folder.png", "it is a folder")])
def test_an_output_that_cannot_be_made_is_refused_when_planning(tmp_path, path, reason):
    (tmp_path / "file").touch()
    (tmp_path / "folder.png").mkdir()
    nodes = {"a": {"type": "solid"}, "out": {"type": "write", "input": "a", "path": tmp_path / path}}
    with crossframe.open_pipeline({"nodes": nodes}) as pipeline, pytest.raises(crossframe.PipelineError, match=reason):
        pipeline.plan()


@pytest.mark.parametrize("window", ["3", 2.5, 0])
def test_a_window_that_is_no_count(window):
    with pytest.raises(crossframe.UsageError, match="the window must be"):
        crossframe.open_pipeline({"nodes": {"a": {"type": "solid"}}}, window=window)


def test_write_image_takes_numpys_usual_types(tmp_path):
    for array, expected in ((np.full((2, 2, 3), 0.2), 13107), (np.ones((2, 2), bool), 255)):
        write_image(tmp_path / "a.png", array)
        assert read_image(tmp_path / "a.png")[0].flat[0] == expected
    with pytest.raises(crossframe.UsageError, match="int64 is no frame format"):
        write_image(tmp_path / "a.png", np.zeros((2, 2), "int64"))


def test_hdr_video_into_an_image_warns_unless_it_is_tone_mapped(tmp_path):
    clip = {"type": "read", "path": corpus("video/hlg10-color-test.mp4"), "size": "64x36"}
    out = {"type": "write", "input": "clip", "path": tmp_path / "a.png"}
    spec = {"frames": 1, "nodes": {"clip": clip, "mapped": {"type": "tonemap", "input": "clip"}, "out": out}}
    with crossframe.open_pipeline(spec) as pipeline, pytest.warns(crossframe.CrossframeWarning, match="`tonemap`"):
        pipeline.render()
    with (
        crossframe.open_pipeline(spec, set={"out.input": "mapped"}) as pipeline,
        warnings.catch_warnings(action="error"),
    ):
        pipeline.render()
