"""Mistakes in a pipeline file are named, at their line, before anything renders."""

import sys

import pytest

from crossframe import NodeError
from support import cli, open_fds, write


def plan(tmp_path, scene, shadow="mesh: scene"):
    keys = "\n".join(f"    {line}" for line in scene.splitlines())
    text = f"nodes:\n  scene:\n    type: mesh\n{keys}\n  shadow: {{type: shadow, {shadow}}}\n"
    write(tmp_path / "f.py", "def wave(vertices, height: float = 1): pass")
    return cli("plan", write(tmp_path / "p.yaml", text + "  out: {type: discard, input: shadow}\nsize: 8x8\n"))


@pytest.mark.parametrize(
    ("scene", "line", "message"),
    [
        ("ambient: 1", 2, "either a `path` or a `shape`"),
        ("shape: teapot", 4, "Known values: box"),
        ("path: nothing.glb", 4, "there is no file"),
        ("objects: []", 2, "the mesh is empty"),
        ("objects: [{shape: box}]\ndeform: f.py:wave", 2, "'deform' belongs inside one of them"),
        ("objects:\n  a: {shape: box}\n  b: {scale: 2}", 6, "either a `path` or a `shape`"),
        ("objects:\n  a: {shape: box, colour: red}", 5, "Did you mean 'color'"),
        ("objects:\n  a: {shape: box, detail: {expr: frame + 1}}", 5, "cannot be animated"),
        ("objects:\n  a:\n    shape: box\n    deform: f.py:wave\n    params: {hight: 2}", 8, "Did you mean 'height'"),
        ("shape: box\ndetail: 5000", 5, "less than or equal to 1024"),
        ("objects: [&big {shape: box, detail: 1024}, *big]", 2, "may have 16,777,216 triangles"),
        ("shape: box\nparams: {height: 2}", 5, "`deform` function"),
        ("shape: box\nposition: [1, 2]", 5, "three numbers"),
        ("shape: box\nscale: .nan", 5, "valid number"),
        ("shape: box\ntexture: f.py", 5, "f.py"),
        ("shape: box\nlight: [0, 0, 0, 0]", 5, "direction to a distant light"),
        ("shape: box\ncamera: {position: [0, 0, 0]}", 5, "stands on its target"),
        ("shape: box\ncamera: {position: [0, 3, 0], up: [0, 1, 0]}", 5, "along its line of sight"),
        ("shape: box\ncamera: {near: 2, far: 1}", 5, "not beyond its `near`"),
    ],
)
def test_a_bad_mesh(tmp_path, scene, line, message):
    result = plan(tmp_path, scene)
    text = " ".join(result.output.split())
    assert result.exit_code == 2 and f"p.yaml:{line}: node 'scene" in text and message in text, text


@pytest.mark.parametrize(
    ("shadow", "message"),
    [
        ("radius: 1", "the key 'mesh' is missing"),
        ("mesh: sceen", "Did you mean 'scene'"),
        ("mesh: scene, size: 4x4", "the size of its mesh"),
        ("mesh: scene, samples: 0", "samples"),
    ],
)
def test_a_bad_shadow(tmp_path, shadow, message):
    result = plan(tmp_path, "shape: box", shadow)
    assert result.exit_code == 2 and message in result.output, result.output


def test_a_missing_extra_is_the_machines_fault(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "mitsuba", None)
    result = plan(tmp_path, "shape: box")
    assert result.exit_code == 3 and ".[rays]" in result.output


kept = []


@pytest.mark.parametrize(
    ("deform", "message"),
    [
        (lambda vertices: vertices[:2], r"shape \(2, 3\)"),
        (lambda vertices: 1 / 0, "raised ZeroDivisionError"),
        (lambda vertices: kept.append(vertices[:, 0]), "kept its input"),
    ],
)
def test_a_bad_deform_fails_and_leaks_nothing(draw, deform, message):
    draw({"shape": "box"}, "shadow")
    before = open_fds()
    with pytest.raises(NodeError, match=message):
        draw({"shape": "plane", "detail": 1, "deform": deform}, "shadow")
    kept.clear()
    assert open_fds() <= before
