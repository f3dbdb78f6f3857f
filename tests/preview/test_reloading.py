"""Saved files, good and broken."""

import contextlib
import os
import time

import pytest

from crossframe.preview.watch import Watch

FILES = {
    "p.yaml": """
        size: 4x4
        frames: 20
        format: rgba32f
        nodes:
          draw: {type: shader, file: shaders/draw.glsl, params: {gain: 1}}
          add: {type: python, function: "add.py:add", input: draw}
        """,
    "shaders/draw.glsl": """
        #include "part.glsl"
        uniform float gain;
        void mainImage(out vec4 o, vec2 p) { o = vec4(iFrame, gain, PART, 1); }
        """,
    "shaders/part.glsl": "#define PART 1.",
    "add.py": """
        import previewed_helper
        def add(image):
            return image + previewed_helper.AMOUNT
        """,
    "previewed_helper.py": "AMOUNT = 0",
}
AT_SEVEN = [7, 1, 1, 1]


@pytest.fixture
def player(studio):
    for name, text in FILES.items():
        studio.save(name, text)
    player = studio.open(FILES["p.yaml"])
    assert studio.seek(7) == AT_SEVEN
    assert not player.poll() and not player.poll()
    return player


@pytest.mark.parametrize(
    ("name", "old", "new", "pixel"),
    [
        ("p.yaml", "gain: 1", "gain: 2", [7, 2, 1, 1]),
        ("p.yaml", "frames: 20", "frames: 5", [4, 1, 1, 1]),
        ("p.yaml", "add:", "renamed:", AT_SEVEN),
        ("p.yaml", "4x4", "9x3", AT_SEVEN),
        ("shaders/draw.glsl", "iFrame", "-iFrame", [-7, 1, 1, 1]),
        ("shaders/part.glsl", "1.", "3.", [7, 1, 3, 1]),
        ("add.py", "image +", "2 * image +", [14, 2, 2, 2]),
        ("previewed_helper.py", "0", "1", [8, 2, 2, 2]),
    ],
)
def test_an_edit_shows_at_the_same_frame(studio, player, name, old, new, pixel):
    studio.edit(name, FILES[name].replace(old, new))
    assert (player.error, studio.pixel()) == (None, pixel)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("p.yaml", "nodes:", "nodes: [", "p.yaml"),
        ("p.yaml", FILES["p.yaml"], "", "empty"),
        ("p.yaml", "gain", "gian", "gian"),
        ("shaders/draw.glsl", "PART, 1", "PART 1", "draw.glsl:3"),
        ("shaders/part.glsl", "#define", "#defin", "part.glsl:1"),
        ("add.py", "def", "fed", "SyntaxError"),
        ("add.py", "image +", "1 / 0 +", "ZeroDivisionError"),
        ("previewed_helper.py", "= 0", "= (", "SyntaxError"),
        ("previewed_helper.py", "0", "x", "NameError"),
    ],
)
def test_a_broken_edit_keeps_the_picture_until_it_is_mended(studio, player, name, old, new, message):
    objects = len(studio.machine.gl.objects)
    studio.edit(name, FILES[name].replace(old, new))
    assert message in str(player.error)
    assert [studio.at(0), studio.at(5), studio.pixel()] == [7, 7, AT_SEVEN]
    assert not player.poll() and not player.poll()
    studio.edit(name, FILES[name])
    assert (player.error, studio.pixel(), len(studio.machine.gl.objects)) == (None, AT_SEVEN, objects)
    assert [studio.at(9), studio.at(9.04)] == [7, 8]


def test_a_file_that_is_named_before_it_exists(studio, player):
    studio.edit("p.yaml", FILES["p.yaml"].replace("draw.glsl", "new.glsl"))
    assert "there is no file" in str(player.error)
    studio.edit("shaders/new.glsl", "void mainImage(out vec4 o, vec2 p) { o = vec4(5); }")
    assert "gain" in str(player.error)
    studio.edit("shaders/new.glsl", "uniform float gain; void mainImage(out vec4 o, vec2 p) { o = vec4(5. * gain); }")
    assert (player.error, studio.pixel()[0]) == (None, 5)


def test_one_frame_that_fails_leaves_the_others_to_look_at(studio, player):
    studio.edit("add.py", "def add(image, frame):\n    return image + 0 * (1 // (frame.index - 8))")
    assert (studio.seek(8), type(player.error.__cause__)) == (AT_SEVEN, ZeroDivisionError)
    assert (studio.seek(9)[0], player.error) == (9, None)


def test_code_that_writes_a_file_and_fails_is_not_run_again_and_again(studio, player):
    for _ in range(2):
        studio.edit("add.py", "with open(__file__ + '.log', 'a') as log: log.write('x')\n1 / 0")
        assert not player.poll() and not player.poll()


def test_a_save_during_the_load_is_not_missed(tmp_path):
    path, watch = tmp_path / "a.glsl", Watch()
    path.touch()
    watch.follow([path], read_since=path.stat().st_mtime_ns - 1)
    assert [watch.saved(), watch.saved()] == [True, False]
    watch.close()


def next_save(watch):
    deadline = time.monotonic() + 30
    while not watch.saved():
        assert time.monotonic() < deadline
    return True


@pytest.mark.parametrize("how", ["folder", "link"])
def test_a_replaced_folder_or_link_on_the_way_to_a_file_is_a_save(studio, tmp_path, how):
    studio.save("old/look.glsl", "1")
    studio.save("new/look.glsl", "2")
    current = tmp_path / "current"
    current.symlink_to("old") if how == "link" else (tmp_path / "old").rename(current)
    with contextlib.closing(Watch()) as watch:
        watch.follow([current / "look.glsl"], time.time_ns())
        assert not watch.saved() and not watch.saved()
        current.rename(tmp_path / "before")
        current.symlink_to("new") if how == "link" else (tmp_path / "new").rename(current)
        assert next_save(watch)


def test_a_file_name_that_is_no_utf_8_does_not_end_the_watch(studio, player):
    (studio.folder / os.fsdecode(b"caf\xe9.txt")).touch()
    assert not any(player.poll() for _ in range(20))
    studio.edit("previewed_helper.py", "AMOUNT = 1")
    assert studio.pixel() == [8, 2, 2, 2]


def test_a_log_that_a_function_writes_does_not_reload_it_for_ever(studio):
    studio.save("log.py", "import pathlib\ndef log(image, to: pathlib.Path): to.write_text('a frame')")
    player = studio.open(
        "nodes: {a: {type: solid}, b: {type: python, input: a, function: log.py:log, params: {to: l}}}"
    )
    reloads = 0
    for _ in range(40):
        reloads += player.poll()
        studio.settle()
    assert player.error is None and reloads <= 2


def test_an_optional_helper_is_taken_up_when_it_is_made(studio):
    studio.save("fx.py", "try: from local import GAIN\nexcept ImportError: GAIN = 0\ndef paint(a): a[...] = GAIN")
    studio.open("nodes: {a: {type: solid}, b: {type: python, input: a, function: fx.py:paint}}")
    assert studio.pixel()[0] == 0
    studio.edit("local.py", "GAIN = 1")
    assert studio.pixel()[0] == 255


def test_a_kernel_s_headers_are_watched(studio):
    studio.save("inner/level.h", "// 1")
    studio.save("top.h", '#include "inner/level.h"')
    studio.save("k.cu", '#include "top.h"\n__global__ void fill(unsigned* out, int width, int height) {}')
    studio.save("fill.py", "import numpy\ndef fill(): return numpy.zeros((2, 2, 4))")
    player = studio.open("size: 2x2\nnodes: {k: {type: kernel, file: k.cu, function: fill, cpu: fill.py:fill}}")
    assert not player.poll() and not player.poll()
    studio.edit("inner/level.h", "// 2")
    assert player.error is None


@pytest.mark.parametrize("name", [os.fsdecode(b"caf\xe9"), "no\xa0break"], ids=["latin-1", "no-break"])
def test_a_folder_with_an_odd_name_is_watched(studio, name):
    studio.folder /= name
    text = "size: 2x2\nformat: r32f\nnodes: {a: {type: solid, color: 1}}"
    player = studio.open(text)
    assert not player.poll() and not player.poll()
    studio.edit("p.yaml", text.replace("1}", "2}"))
    assert studio.pixel() == 2
    studio.edit("p.yaml", text.replace("solid, color: 1", "shader, file: new.glsl"))
    assert "there is no file" in str(player.error)
    studio.edit("new.glsl", "void mainImage(out vec4 o, vec2 p) { o = vec4(5); }")
    assert studio.pixel()[0] == 5


def test_a_sub_graph_that_an_edit_adds_is_watched_too(studio):
    studio.save("look.yaml", "output: a\nnodes: {a: {type: solid, color: red}}")
    studio.open("size: 4x4\nnodes: {a: {type: solid}}")
    studio.edit("p.yaml", "size: 4x4\nnodes: {a: {type: graph, file: look.yaml}}")
    studio.edit("look.yaml", "output: a\nnodes: {a: {type: solid, color: blue}}")
    assert studio.pixel() == [0, 0, 255, 255]
