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


def levels(folder, files, frames=2, **functions):
    """The first value of each function's frames, in a pipeline file in this folder."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write(folder / name, text)
    nodes, last = {"solid": {"type": "solid"}}, "solid"
    for name, function in functions.items():
        nodes[name], last = {"type": "python", "input": last, "function": function}, name
    file = write(folder / "p.yaml", json.dumps({"size": "2x2", "frames": frames, "nodes": nodes}))
    with crossframe.open_pipeline(file) as pipeline:
        return [[int(each.array[0, 0, 0]) for each in pair] for pair in pipeline.frames(*functions)]


def on_path(folder, how="insert(0, "):
    return f"import os, sys\nsys.path.{how}os.path.join(os.path.dirname(__file__), {folder!r}))\n"


COUNT = "import state\ndef paint(image):\n    state.calls += 1\n    image[...] = state.calls / 255"


@pytest.mark.parametrize(
    "files",
    [
        {"a/fx.py": COUNT, "b/fx.py": COUNT, "state.py": "calls = 0"},
        {"a/fx.py": on_path("../lib") + COUNT, "b/fx.py": on_path("../lib") + COUNT, "lib/state.py": "calls = 0"},
    ],
)
def test_a_helper_that_two_folders_of_one_pipeline_import_is_one_module(tmp_path, files):
    assert levels(tmp_path, files, frames=1, a="a/fx.py:paint", b="b/fx.py:paint") == [[1, 2]]


@pytest.mark.parametrize("form", [TOP, INSIDE])
@pytest.mark.parametrize("how", ["insert(0, ", "append("])
@pytest.mark.parametrize("statement", [IMPORTS[0][0], IMPORTS[3][0]])
def test_a_folder_that_code_adds_to_the_path_is_its_own(tmp_path, form, how, statement):
    code = on_path("lib", how) + form.format(statement=statement, name="util")
    files = {"a/fx.py": code, "b/fx.py": code, "a/lib/util.py": "LEVEL = 10", "b/lib/util.py": "LEVEL = 20"}
    assert levels(tmp_path, files, a="a/fx.py:paint", b="b/fx.py:paint") == [[10, 20]] * 2


def test_a_shared_helper_imports_from_its_own_folder_first(tmp_path):
    files = {"sub/fx.py": TOP.format(statement="import util, shared", name="shared"), "sub/util.py": "LEVEL = 20"}
    files |= {"fx.py": TOP.format(statement="import shared", name="shared"), "util.py": "LEVEL = 10"}
    files |= {"shared.py": "from util import LEVEL"}
    assert levels(tmp_path, files, a="sub/fx.py:paint", b="fx.py:paint") == [[10, 10]] * 2


def test_a_helper_in_another_node_s_folder_is_not_found_and_the_error_says_why(tmp_path):
    code = TOP.format(statement="import util", name="util")
    files = {"a/fx.py": code, "b/fx.py": code, "a/util.py": "LEVEL = 10"}
    with pytest.raises(crossframe.PipelineError, match="Other nodes' folders are not searched"):
        levels(tmp_path, files, a="a/fx.py:paint", b="b/fx.py:paint")


def test_a_helper_may_wait_for_a_thread_that_imports_another(tmp_path):
    waits = """
        import threading
        def load():
            global LEVEL
            from inner import LEVEL
        thread = threading.Thread(target=load, daemon=True)
        thread.start()
        thread.join(20)
        """
    files = {"fx.py": TOP.format(statement="import util", name="util"), "util.py": waits, "inner.py": "LEVEL = 10"}
    assert levels(tmp_path, files, a="fx.py:paint", b="fx.py:paint") == [[10, 10]] * 2


def test_threads_that_import_at_once_each_get_their_own_folder_s_helper(tmp_path):
    late = "import time\ntime.sleep(0.05)\nLEVEL = {}"
    code = """
        from concurrent.futures import ThreadPoolExecutor
        def load():
            import util
            return util.LEVEL
        job = ThreadPoolExecutor().submit(load)
        def paint(image): image[...] = job.result(20) / 255
        """
    files = {"a/fx.py": code, "b/fx.py": code, "a/util.py": late.format(10), "b/util.py": late.format(20)}
    assert levels(tmp_path, files, a="a/fx.py:paint", b="b/fx.py:paint") == [[10, 20]] * 2
