"""The manual says what the code does."""

import json
import re
import runpy
import sys

import pytest

import crossframe
from crossframe import open_pipeline
from crossframe.node.registry import Registry, registry
from crossframe.spec.yaml import parse
from support import ROOT, render

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)


def test_the_generated_pages_are_current():
    for page, text in runpy.run_path(str(ROOT / "scripts/make_docs.py"))["pages"]().items():
        assert page.read_text("utf-8") == text, "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    broken = []
    for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"]+)', text):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        headings = (
            re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor and target.exists() else []
        )
        if not target.exists() or (
            anchor and anchor not in [re.sub(r"[^\w -]", "", line).lower().replace(" ", "-") for line in headings]
        ):
            broken.append(link)
    assert not broken


def test_the_node_pack_example(tmp_path, monkeypatch):
    (tmp_path / "my_nodes.py").write_text(blocks("node-packs.md", "python")[0], encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    pack = Registry()
    pack.add_pack("my_nodes")
    pack.add_pack("no_such_pack")
    del sys.modules["my_nodes"]
    assert "no_such_pack could not be loaded" in pack.problems[0]
    for name, kind in pack.types.items():
        monkeypatch.setitem(registry().types, name, kind)
    nodes = {
        "a": {"type": "solid", "color": "#1060f0"},
        "b": {"type": "posterize", "input": "a"},
        "c": {"type": "negative", "input": "b"},
    }
    assert render(nodes, "c")[0][0, 0].tolist() == [255, 170, 0, 255]


def test_the_effect_example(tmp_path):
    (tmp_path / "vignette.py").write_text(blocks("node-packs.md", "python")[1], encoding="utf-8")
    (tmp_path / "vignette.glsl").write_text(blocks("node-packs.md", "glsl")[0], encoding="utf-8")
    nodes = {"a": {"type": "solid", "color": 1}, "b": {"type": f"{tmp_path}/vignette.py:Vignette", "input": "a"}}
    assert render(nodes, "b", size="2x2")[0][0, 0].tolist() == [round(255 * (1 - 0.25 * 0.5))] * 3 + [255]


def test_the_time_map_example(tmp_path):
    (tmp_path / "turn.py").write_text(blocks("node-packs.md", "python")[-1], encoding="utf-8")
    nodes = {"a": {"type": "python", "function": lambda frame: frame.xp.full((6, 8), frame.index, "uint8")}}
    nodes["b"] = {"type": "retime", "input": "a", "duration": "3f"}
    nodes["c"] = {"type": f"{tmp_path}/turn.py:Boomerang", "input": "b"}
    assert [frame[0, 0, 0] for frame in render(nodes, "c")] == [0, 1, 2, 2, 1, 0]


def test_the_processor_example(capsys):
    exec(blocks("python.md", "python")[2], {"crossframe": crossframe})
    assert capsys.readouterr().out.splitlines()[2] == "2 1/5 {'step': 2} [100 100 100 255]"


def test_the_python_node_example():
    scope = {}
    exec(blocks("python.md", "python")[0], scope)
    nodes = {
        "a": {"type": "solid", "color": "#808080"},
        "b": {"type": "python", "function": scope["edges"], "input": "a"},
    }
    assert render(nodes, "b")[0][3, 4].tolist() == [0, 0, 0, 255]


def test_the_arrays_example(tmp_path):
    (tmp_path / "find.py").write_text(blocks("arrays.md", "python")[0], encoding="utf-8")
    (tmp_path / "p.yaml").write_text(blocks("arrays.md", "yaml")[0], encoding="utf-8")
    with open_pipeline(tmp_path / "p.yaml", set={"size": "160x90", "frames": 2}) as pipeline:
        pipeline.render()
        assert len(list(pipeline.frames("label"))) == 2
    lines = [json.loads(line) for line in (tmp_path / "boxes.jsonl").read_text("utf-8").splitlines()]
    assert [line["boxes"][0][::2] for line in lines] == [[100, 120], [104, 124]]  # red is the sixth of eight bars


def test_the_drawing_example(tmp_path):
    (tmp_path / "ring.py").write_text(blocks("drawing.md", "python")[0], encoding="utf-8")
    (tmp_path / "p.yaml").write_text(blocks("drawing.md", "yaml")[0], encoding="utf-8")
    with open_pipeline(tmp_path / "p.yaml", set={"size": "320x180"}) as pipeline:
        pipeline.render()
        ((drawn, clip),) = pipeline.frames("drawn", "clip")
        assert drawn.array[90, 220].tolist() == drawn.array[30, 160].tolist() == [255, 179, 71, 255]
        assert drawn.array[90, 160].tolist() == clip.array[90, 160].tolist()
    assert (tmp_path / "ring.png").exists()


def test_the_feedback_example():
    with open_pipeline({"size": "160x90", **parse(blocks("pipelines.md", "yaml")[1], "docs")[0]}) as pipeline:
        covered = [int((frame.array[..., 3] > 0).sum()) for frame in pipeline.frames("trail", frames=[0, 20])]
    assert 0 < covered[0] < covered[1]


def test_the_template_examples(tmp_path):
    photo, look, main = blocks("templates.md", "yaml")
    for name, text in {"photo": photo, "look": look, "main": main}.items():
        (tmp_path / f"{name}.yaml").write_text(text, encoding="utf-8")
    with open_pipeline(tmp_path / "main.yaml", set={"size": "64x36"}) as pipeline:
        pipeline.render()
    with open_pipeline(tmp_path / "photo.yaml", vars={"file": tmp_path / "graded.png", "name": "Bob"}) as pipeline:
        pipeline.render()
    assert (tmp_path / "out" / "graded-Bob.png").exists()
