"""Users' modules stay with their folder, and are run again once they are edited."""

import json
import sys

import pytest

import crossframe
from crossframe.node.loader import forget_modules
from support import cli, render, write

TOP = "{statement}\ndef paint(image): image[...] = {name}.LEVEL / 255"
INSIDE = "def paint(image):\n    {statement}\n    image[...] = {name}.LEVEL / 255"
IMPORTS = [
    ("import util", "util", "util.py"),
    ("from lib import util", "util", "lib/util.py"),
    ("import lib.util", "lib.util", "lib/util.py"),
    ("import importlib; util = importlib.import_module('util')", "util", "util.py"),
    ("import util_test", "util_test", "util_test.py"),
]


def project(folder, level, form, statement, name, file):
    (folder / file).parent.mkdir(parents=True, exist_ok=True)
    write(folder / file, f"LEVEL = {level}")
    write(folder / "fx.py", form.format(statement=statement, name=name))
    return f"{folder / 'fx.py'}:paint"


def level(function):
    nodes = {"a": {"type": "solid"}, "b": {"type": "python", "input": "a", "function": function}}
    return render(nodes, "b")[0][0, 0, 0]


@pytest.mark.parametrize("form", [TOP, INSIDE])
@pytest.mark.parametrize("how", IMPORTS)
def test_two_folders_in_one_pipeline_each_get_their_own_helper(tmp_path, form, how):
    nodes = {
        "solid": {"type": "solid"},
        "a": {"type": "python", "input": "solid", "function": project(tmp_path / "a", 10, form, *how)},
        "b": {"type": "python", "input": "solid", "function": project(tmp_path / "b", 20, form, *how)},
    }
    with crossframe.open_pipeline({"size": "2x2", "frames": 3, "nodes": nodes}) as pipeline:
        assert [[int(each.array[0, 0, 0]) for each in pair] for pair in pipeline.frames("a", "b")] == [[10, 20]] * 3


@pytest.mark.parametrize("form", [TOP, INSIDE])
@pytest.mark.parametrize("how", IMPORTS)
def test_an_edit_of_the_same_length_within_one_second_is_seen(tmp_path, monkeypatch, form, how):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    assert [level(project(tmp_path, value, form, *how)) for value in (10, 20, 30)] == [10, 20, 30]


def test_a_regression_in_the_second_folder_s_helper_is_caught(tmp_path):
    nodes = {"a": {"type": "solid"}, "b": {"type": "python", "input": "a", "function": "fx.py:paint"}}
    for folder in (tmp_path / "a", tmp_path / "b"):
        project(folder, 10, TOP, *IMPORTS[1])
        write(folder / "p.yaml", f"size: 8x8\nnodes: {json.dumps(nodes)}\ntests:\n  b: {{}}")
    assert cli("test", tmp_path, "--update=all").exit_code == 0
    write(tmp_path / "b/lib/util.py", "LEVEL = 200")
    result = cli("test", tmp_path)
    assert result.exit_code == 1 and "1 passed" in result.output and "1 failed" in result.output


@pytest.mark.parametrize("how", [IMPORTS[0], IMPORTS[3]])
def test_the_program_s_own_module_of_that_name_is_left_alone(tmp_path, monkeypatch, how):
    write(tmp_path / "util.py", "LEVEL = 99")
    monkeypatch.syspath_prepend(tmp_path)
    forget_modules()
    own = __import__("util")
    try:
        assert level(project(tmp_path / "a", 10, INSIDE, *how)) == 10
        assert __import__("util") is own and own.LEVEL == 99
    finally:
        del sys.modules["util"]


@pytest.mark.parametrize("kept_open", [False, True])
def test_a_function_may_run_a_pipeline_of_its_own(kept_open):
    inner = {"nodes": {"given": {"type": "input"}, "half": {"type": "adjust", "input": "given", "exposure": 0}}}
    opened = []

    def nested(image):
        opened.append(crossframe.open_pipeline(inner))
        result = opened[-1].process(given=image)
        return result if kept_open else (opened[-1].close(), result)[1]

    nodes = {"a": {"type": "solid", "color": 0.2}, "b": {"type": "python", "input": "a", "function": nested}}
    assert [frame[0, 0, 0] for frame in render(nodes, "b", frames=2)] == [51, 51]
    for pipeline in opened:
        pipeline.close()


def test_an_exception_that_a_library_stores_is_no_kept_input():
    stored = []

    def probe():
        try:
            raise ImportError
        except ImportError as error:
            stored.append(error)

    def paint(image):
        colours = image[..., :3]
        probe()
        colours[...] = 0.2

    assert level(paint) == 51 and stored
