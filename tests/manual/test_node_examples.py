"""Every built-in node has an example in its docstring, which works, and which the reference and the command show."""

import socket
import sys
import textwrap

import av
import numpy as np
import pytest

import crossframe
from crossframe import open_pipeline, to_numpy
from crossframe.node.registry import registry
from crossframe.spec import reference
from live.peers import free_port
from manual import DOCS, node_examples, node_pages
from media import clips
from sound import sounds
from support import cli, write

TYPES = node_examples.built_in_types()
PICTURED = [name for name in TYPES if node_examples.has_picture(name)]

pytestmark = [
    pytest.mark.filterwarnings("error::crossframe.CrossframeWarning"),
    pytest.mark.filterwarnings("ignore::crossframe.FallbackWarning"),  # it is about the machine, not the example
]


@pytest.fixture
def example(tmp_path):
    """Opens a type's example at a small size, in `tmp_path`."""
    return lambda name, **keys: open_pipeline(node_examples.save(name, tmp_path), set={"size": "160x90", **keys})


def first(pipeline, *names):
    """The first frame of each of several nodes."""
    return [to_numpy(frame.array) for frame in next(pipeline.frames(*names, frames=[0]))]


def levels_in(path):
    with av.open(path) as video:
        return [frame.to_ndarray(format="gray").mean() for frame in video.decode(video=0)]


def ramp_clip(path, count, **keys):
    """Frame `i` is a flat grey of `2 * i`."""
    greys = [av.VideoFrame.from_ndarray(np.full((16, 32, 3), 2 * i, np.uint8), "rgb24") for i in range(count)]
    return clips.make(path, [frame.reformat(format="yuv420p") for frame in greys], **keys)


@pytest.mark.parametrize("name", TYPES)
def test_each_type_has_an_example_that_is_run_and_every_key_is_described(name):
    assert name in [node["type"] for node in node_examples.nodes_of(name).values()]
    assert name in PICTURED or f"test_the_example_of_{name}" in globals()
    assert [key.name for key in reference.parameters(TYPES[name].params_model) if not key.description] == []


@pytest.mark.parametrize("name", PICTURED)
def test_the_example_shows_its_node_at_work(name, example):
    nodes, own = node_examples.nodes_of(name), node_examples.own_node(name)
    before = node_examples.first_input(nodes[own])
    with example(name) as pipeline:
        names = list(dict.fromkeys([list(nodes)[-1], own, before or own]))
        (frames,) = pipeline.frames(*names, frames=[12])
    arrays = {node: to_numpy(frame.array) for node, frame in zip(names, frames if names[1:] else [frames], strict=True)}
    result = arrays[names[0]]
    assert np.isfinite(result).all()
    assert (result != result[0, 0]).mean() > 0.01
    if before:
        assert np.array_equal(arrays[own], arrays[before]) == (name == "statistics")  # which passes its picture on
    assert (DOCS / f"images/nodes/{name}.jpg").stat().st_size <= 15_000


def test_the_example_of_read(tmp_path):
    ramp_clip(tmp_path / "clip.mp4", 100)
    with open_pipeline(node_examples.save("read", tmp_path)) as pipeline:
        pipeline.render()
    np.testing.assert_allclose(levels_in(tmp_path / "out/excerpt.mp4"), 2 * np.arange(30, 90), atol=4)


def test_the_example_of_write(example, tmp_path):
    with example("write") as pipeline:
        pipeline.render()
    assert len(levels_in(tmp_path / "out/card.mp4")) == len(list(tmp_path.glob("out/card_*.png"))) == 60


def test_the_example_of_sound(tmp_path):
    ramp_clip(tmp_path / "clip.mp4", 90, sound="aac")  # silent but for a click at half a second
    sounds.wav(tmp_path / "song.wav", sounds.sine(440, 3, amplitude=0.8))
    with open_pipeline(node_examples.save("sound", tmp_path)) as pipeline:
        pipeline.render()
    with av.open(tmp_path / "out/scored.mp4") as video:
        between_fades = [frame.to_ndarray()[0] for frame in video.decode(audio=0) if 1 < frame.time < 1.8]
    assert np.concatenate(between_fades).std() == pytest.approx(0.8 * 10 ** (-12 / 20) / 2**0.5, rel=0.05)


def test_the_example_of_spectrum(example, tmp_path):
    sounds.wav(tmp_path / "song.wav", sounds.sine(75, 1, amplitude=0.5))
    with example("spectrum") as pipeline:
        ((disc, pulse),) = pipeline.frames("disc", "pulse", frames=[15])
    assert to_numpy(pulse.array)[..., 3].sum() / to_numpy(disc.array)[..., 3].sum() == pytest.approx(1.5**2, rel=0.05)


def test_the_example_of_tensor(example):
    with example("tensor") as pipeline:
        _, x = first(pipeline, "card", "x")
    assert (x.shape, x.dtype) == ((3, 224, 224), np.float32)
    green_bar = (np.array([0, 0.75, 0]) - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    np.testing.assert_allclose(x[:, 50, 87], green_bar, atol=0.02)


def test_the_example_of_model(example, tmp_path):
    onnx = pytest.importorskip("onnx")
    pytest.importorskip("onnxruntime")
    text = """<ir_version: 9, opset_import: ["" : 17]>
        negative (float[1,3,224,224] x) => (float[1,3,224,224] y) <float one = {1}> { y = Sub(one, x) }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "style.onnx")
    with example("model") as pipeline:
        x, shown = first(pipeline, "x", "shown")
    scale = 255 if shown.dtype == np.uint8 else 1
    np.testing.assert_allclose(shown[..., :3] / scale, 1 - x.transpose(1, 2, 0).clip(0, 1), atol=0.01)


def test_the_example_of_discard(example):
    with example("discard") as pipeline:
        assert pipeline.render().frames == 60


def test_the_example_of_input(example):
    edge = np.zeros((8, 64, 3), np.uint8)
    edge[:, 32:] = 200
    with example("input") as pipeline:
        soft = to_numpy(pipeline.process(camera=edge))
    assert soft[4, 31, 0] == pytest.approx(200 * 0.45, abs=2)  # the normal distribution at -0.5 / 4


def test_the_example_of_osc(example):
    with example("osc", **{"knobs.port": free_port(socket.SOCK_DGRAM)}) as pipeline:
        blur, card, soft = first(pipeline, "knobs.blur", "card", "soft")
    assert blur == 4
    assert not np.array_equal(card, soft)


def test_the_example_of_external(tmp_path):
    """It is only planned, since a run needs a Vulkan renderer. tests/external runs the node with one."""
    write(
        tmp_path / "renderer.py", "class Producer:\n def __init__(self, request): ...\n def acquire(self, frame): ..."
    )
    result = cli("plan", node_examples.save("external", tmp_path))
    assert result.exit_code == 0, result.output
    assert "r32f" in result.stdout


@pytest.mark.skipif(sys.platform == "win32", reason="needs Unix sockets")
def test_the_example_of_alias(example):
    """Nothing is published, since that needs a second process. tests/stream runs the node with one."""
    with example("alias") as pipeline:
        np.testing.assert_array_equal(*first(pipeline, "card", "shared"))


@pytest.mark.skipif(sys.platform == "win32", reason="needs Unix sockets")
def test_the_example_of_receive(tmp_path):
    """It is only planned, since a run needs a second process. tests/stream runs the node with one."""
    result = cli("plan", node_examples.save("receive", tmp_path))
    assert result.exit_code == 0, result.output
    assert "1280x720" in result.stdout


class Described(crossframe.Node[crossframe.Params]):
    """Do one thing,
    in two lines.
    Example:
        nodes:
          mine: {type: described,    file: a.txt}

    With a.txt:
        one

          two

    A last remark.
    """


def test_a_docstring_is_split_into_prose_example_and_files():
    assert reference.docstring(Described) == (
        "Do one thing,\nin two lines.\nA last remark.",
        "nodes:\n  mine: {type: described,    file: a.txt}\n",
        {"a.txt": "one\n\n  two\n"},
    )


def test_the_command_prints_the_example_and_its_files_as_they_are_written():
    _, _, written = TYPES["kernel"].__doc__.partition("Example:\n")
    _, _, printed = cli("nodes", "kernel").stdout.partition("Example:\n")
    assert "With fallback.py:" in printed
    for wanted, got in zip(written.split("With fallback.py:"), printed.split("With fallback.py:"), strict=True):
        assert textwrap.dedent(got).strip() == textwrap.dedent(wanted).strip()


def test_the_list_of_types_and_the_schema_hold_no_example():
    assert "{type:" not in cli("nodes").stdout + cli("nodes", "--schema").stdout


def test_the_keys_of_a_key_are_listed_and_types_are_named():
    keys = {key.name: key for key in reference.parameters(registry().find("mesh").params_model)}
    assert (keys["camera"].default, keys["camera.fov"].default, keys["color"].type) == ("", "40", "colour")


def test_each_type_is_on_the_page_that_its_link_names():
    assert node_pages.link_to("bloom") == "reference/nodes/filters.md#bloom"
    pages = node_pages.pages()
    for name in TYPES:
        page, _, anchor = node_pages.link_to(name).partition("#")
        assert f"\n## {anchor}\n" in pages[page]
    assert {path.name for path in (DOCS / "reference/nodes").iterdir()} == {
        f"{family.page}.md" for family, _ in node_pages.families()
    }
