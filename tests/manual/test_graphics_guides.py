"""The examples in the guides to shaders, arrays, drawing and models work."""

import json

from crossframe import open_pipeline
from manual.reader import blocks


def test_the_arrays_example(tmp_path):
    (tmp_path / "find.py").write_text(blocks("guides/arrays.md", "python")[0], encoding="utf-8")
    (tmp_path / "p.yaml").write_text(blocks("guides/arrays.md", "yaml")[0], encoding="utf-8")
    with open_pipeline(tmp_path / "p.yaml", set={"size": "160x90", "frames": 2}) as pipeline:
        pipeline.render()
        assert len(list(pipeline.frames("label"))) == 2
    lines = [json.loads(line) for line in (tmp_path / "boxes.jsonl").read_text("utf-8").splitlines()]
    assert [line["boxes"][0][::2] for line in lines] == [[100, 120], [104, 124]]  # red is the sixth of eight bars


def test_the_drawing_example(tmp_path):
    (tmp_path / "ring.py").write_text(blocks("guides/drawing.md", "python")[0], encoding="utf-8")
    (tmp_path / "p.yaml").write_text(blocks("guides/drawing.md", "yaml")[0], encoding="utf-8")
    with open_pipeline(tmp_path / "p.yaml", set={"size": "320x180"}) as pipeline:
        pipeline.render()
        ((drawn, clip),) = pipeline.frames("drawn", "clip")
        assert drawn.array[90, 220].tolist() == drawn.array[30, 160].tolist() == [255, 179, 71, 255]
        assert drawn.array[90, 160].tolist() == clip.array[90, 160].tolist()
    assert (tmp_path / "ring.png").exists()
