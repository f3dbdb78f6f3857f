"""The examples in the guides to Python code and to writing nodes work, as the pages give them."""

import re
import sys

import numpy as np
import pytest

import crossframe
from crossframe.media import read_image
from crossframe.node.registry import Registry, registry
from crossframe_nodes import RESERVED_TYPES
from manual import DOCS, ROOT
from manual.reader import blocks, blocks_in, sections
from support import ROUTES, cli, constant, python, random_frame, render, write

PAGES = ["guides/writing-nodes.md", "guides/gl-nodes.md", "guides/python.md", "guides/kernels.md"]
PAGES += ["reference/abilities.md"]
FILES = {
    block.file_name: block.text
    for page in PAGES
    for block in blocks_in((DOCS / page).read_text("utf-8"))
    if block.file_name
}
PICTURE = random_frame("rgba8", 8, 6)
PICTURE[..., 3] = 255


@pytest.fixture
def folder(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path


def through(keys, **settings):
    """The frames of a node that reads `PICTURE`."""
    return render({"a": constant(PICTURE), "b": {"input": "a", **keys}}, "b", **settings)


@pytest.mark.parametrize("name", [name for name in FILES if name.endswith(".yaml")])
def test_each_pipeline_writes_its_picture(folder, name):
    with crossframe.open_pipeline(folder / name, set={"size": "320x180"}) as pipeline:
        pipeline.render()
    picture, image = read_image((folder / name).with_suffix(".png"))
    assert image.size == (320, 180)
    assert picture[..., :3].max() > 100


def test_the_first_node(folder):
    (frame,) = through({"type": f"{folder}/my_nodes.py:Posterize"})
    assert (frame == np.round(PICTURE / 85) * 85).all()


def test_the_first_node_in_a_pack(folder, monkeypatch):
    monkeypatch.syspath_prepend(folder)
    pack = Registry()
    pack.add_pack("my_nodes")
    pack.add_pack("no_such_pack")
    del sys.modules["my_nodes"]
    assert "no_such_pack could not be loaded" in pack.problems[0]
    for name, kind in pack.types.items():
        monkeypatch.setitem(registry().types, name, kind)
    assert (through({"type": "posterize", "levels": 2})[0] == 255 * (PICTURE > 127)).all()


def test_the_node_with_a_size_of_its_own(folder):
    node = {"type": f"{folder}/top_half.py:TopHalf"}
    assert np.array_equal(through(node)[0], PICTURE[:3])
    with pytest.raises(crossframe.PipelineError, match="chooses its own size"):
        through({**node, "size": "4x4"})


def test_the_reserved_types_are_listed():
    listed = sections("reference/compatibility.md")["The type names of a pack"].split("\n\n")[1]
    assert set(re.findall(r"`(\w+)`", listed)) == RESERVED_TYPES


@pytest.mark.parametrize("route", ROUTES)
def test_the_effect_darkens_the_top(folder, route):
    (frame,) = through({"type": f"{folder}/graduate.py:Graduate", "strength": 0.6}, route=route)
    gain = 0.4 + 0.1 * np.arange(6)[:, None, None]
    assert np.abs(frame[..., :3] - PICTURE[..., :3] * gain).max() < 0.51
    assert (frame[..., 3] == 255).all()


def test_every_glsl_helper_is_listed():
    glsl = ROOT / "plugin/crossframe/node/glsl"
    source = "".join((glsl / name).read_text("utf-8") for name in ("effect.glsl", "input.glsl"))
    defined = re.findall(r"^(?:const )?(\w+ \w+(?:\(.*?\))?)", source.replace("${name}", "source"), re.MULTILINE)
    listed = re.findall(r"`(.*?)`", sections("guides/gl-nodes.md")["What the GLSL can use"])
    assert len(defined) > 10
    assert [each for each in defined if each not in listed] == []


@pytest.mark.parametrize("route", ROUTES)
def test_the_pass_rolls_upwards(folder, route):
    frames = through({"type": f"{folder}/scroll.py:Scroll", "speed": 60}, frames=3, route=route)
    for index, frame in enumerate(frames):
        assert np.abs(frame - np.roll(PICTURE, -2 * index, axis=0).astype(int)).max() <= 1


def card(left, top, depth):
    """Two triangles that show `PICTURE` pixel for pixel."""
    corners = [(0, 0), (1, 0), (0, 1), (1, 0), (1, 1), (0, 1)]
    return [[left + 8 * u, top + 6 * v, depth, u, v] for u, v in corners]


@pytest.mark.parametrize("route", ROUTES)
def test_the_triangles_are_placed_blended_and_hidden(folder, route):
    """One card moves. The other is drawn after it: behind it, then in front of it, and then not at all."""
    picture = PICTURE.copy()
    picture[..., 3] = 204
    cards = [card(0, 1, 0.5) + card(5, 4, 0.7), card(1, 1, 0.5) + card(5, 4, 0.2), card(2, 1, 0.5)]
    nodes = {
        "picture": constant(picture),
        "corners": python(lambda frame: cards[frame.index], shape=[12, 5], ragged=True),
        "drawn": {
            "type": f"{folder}/triangles.py:Triangles",
            "inputs": ["picture", "corners"],
            "opacity": 0.75,
            "size": "16x12",
        },
    }
    alpha = 0.75 * 204 / 255

    def layer(left, top):
        return np.pad(PICTURE * alpha, [(top, 6 - top), (left, 8 - left), (0, 0)])

    def is_covered(layer):
        return layer[..., 3:] > 0

    expected = [
        np.where(is_covered(layer(0, 1)), layer(0, 1), layer(5, 4)),
        layer(5, 4) + layer(1, 1) * (1 - alpha * is_covered(layer(5, 4))),
        layer(2, 1),
    ]
    assert np.abs(np.array(render(nodes, "drawn", frames=3, route=route)) - expected).max() < 2


def test_the_triangles_leave_no_gl_object(folder):
    with crossframe.open_pipeline(folder / "triangles.yaml") as pipeline:
        counts = []
        for _ in range(2):
            assert len(list(pipeline.frames("drawn"))) == 1
            counts.append(len(pipeline.machine.gl.objects))
    assert counts[0] == counts[1]


def test_the_time_map_example(folder):
    nodes = {"a": {"type": "python", "function": lambda frame: frame.xp.full((6, 8), frame.index, "uint8")}}
    nodes["b"] = {"type": "retime", "input": "a", "duration": "3f"}
    nodes["c"] = {"type": f"{folder}/boomerang.py:Boomerang", "input": "b"}
    assert [frame[0, 0, 0] for frame in render(nodes, "c")] == [0, 1, 2, 2, 1, 0]


def test_the_python_function_finds_the_slope_of_a_ramp(folder):
    ramp = np.zeros((6, 24, 4), np.uint8)
    ramp[..., 1] = 10 * np.arange(24)
    (frame,) = render({"a": constant(ramp), "b": python(f"{folder}/effects.py:edges", "a")}, "b")
    assert (frame[:, 4:20] == [80, 80, 80, 255]).all()


def test_the_python_class_keeps_state(folder):
    flash = python(lambda frame: frame.xp.full((6, 8), 200 * (frame.index == 0), "uint8"))
    nodes = {"a": flash, "b": python(f"{folder}/trails.py:Trails", "a", params={"decay": 0.5})}
    assert [frame[0, 0, 0] for frame in render(nodes, "b", frames=range(1, 4))] == [100, 50, 25]


@pytest.mark.parametrize("device", ["cpu", pytest.param("auto", marks=pytest.mark.gpu)])
def test_the_kernel_and_its_twin(folder, device):
    node = {"type": "kernel", "file": f"{folder}/mosaic.cu", "function": "mosaic", "cpu": f"{folder}/mosaic.py:mosaic"}
    (frame,) = through({**node, "params": {"cell": 5}}, options={"device": device})
    assert np.array_equal(frame, PICTURE[[0, 0, 0, 0, 0, 5]][:, [0, 0, 0, 0, 0, 5, 5, 5]])


def test_the_library_example(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(blocks("guides/library.md", "python")[0], {})
    assert capsys.readouterr().out.splitlines()[2:] == ["2 1/15 (180, 320, 4) uint8", "3 frames written"]
    assert len(list(tmp_path.glob("soft_*.png"))) == 3


def test_the_processor_example(capsys):
    exec(blocks("guides/library.md", "python")[1], {})
    assert capsys.readouterr().out.splitlines()[2] == "2 1/5 {'step': 2} [100 100 100 255]"


def test_the_command_shows_a_node_from_a_file(folder):
    assert "levels" in cli("nodes", f"{folder}/my_nodes.py:Posterize").stdout
    for name, cause in {"my_nodes.py:Poster": "no function or class 'Poster'", "gone.py:Posterize": "gone.py"}.items():
        result = cli("nodes", f"{folder}/{name}")
        assert (result.exit_code, cause in result.stderr) == (2, True)


BAR = """
from typing import Annotated
from pydantic import Field
import crossframe

class BarParams(crossframe.Params):
    color: crossframe.Colour = Field("red", validate_default=True)
    height: Annotated[int, crossframe.Measured("height")] = Field("50%", validate_default=True)

class Bar(crossframe.Node[BarParams]):
    side = "array"

    def process(self, frame, inputs, outputs):
        outputs[0][...] = 0
        outputs[0][: self.params.height] = 255 * frame.xp.asarray(self.params.color)
"""


def test_a_default_that_is_written_as_in_a_file(tmp_path):
    (frame,) = through({"type": f"{write(tmp_path / 'bar.py', BAR)}:Bar"})
    assert (frame[:3] == (255, 0, 0, 255)).all() and not frame[3:].any()


COPIER = """
import crossframe
from crossframe.gl import GL

class Copy(crossframe.Node):
    side = "gl"
    takes_arrays = True

    def process(self, frame, inputs, outputs):
        outputs[0].copy_from(inputs[0])
        if frame.index == 2:
            GL.glUseProgram(9999)

class Longer(Copy):
    def describe(self, ctx):
        return crossframe.ArrayType((8,), "float32")
"""


@pytest.mark.parametrize("keys", [{"size": "4x3"}, {"size": "16x12"}, {"format": "r32f"}, {"format": "rgba16f"}])
def test_a_copy_into_another_size_or_format_is_refused(tmp_path, keys):
    kind = f"{write(tmp_path / 'copier.py', COPIER)}:Copy"
    assert (through({"type": kind})[0] == PICTURE).all()
    with pytest.raises(crossframe.CrossframeError, match=r"node 'b'.*cannot copy 8x6 rgba8"):
        through({"type": kind, **keys})


def test_a_copy_into_a_longer_array_is_refused(tmp_path):
    longer = {"type": f"{write(tmp_path / 'copier.py', COPIER)}:Longer", "input": "a"}
    with pytest.raises(crossframe.CrossframeError, match=r"node 'b'.*cannot copy float32 \[4\] into float32 \[8\]"):
        render({"a": python(lambda frame: np.zeros(4, "f4"), shape=[4]), "b": longer}, "b")


def test_a_failed_gl_call_names_its_node(tmp_path):
    with pytest.raises(crossframe.CrossframeError, match=r"node 'b'.*GL_INVALID_VALUE"):
        through({"type": f"{write(tmp_path / 'copier.py', COPIER)}:Copy"}, frames=range(4))
