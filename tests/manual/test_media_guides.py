"""The examples in the guides to media, time, text and templates work."""

from crossframe import open_pipeline
from manual.reader import blocks


def test_the_template_examples(tmp_path):
    photo, look, main = blocks("guides/templates.md", "yaml")
    for name, text in {"photo": photo, "look": look, "main": main}.items():
        (tmp_path / f"{name}.yaml").write_text(text, encoding="utf-8")
    with open_pipeline(tmp_path / "main.yaml", set={"size": "64x36"}) as pipeline:
        pipeline.render()
    with open_pipeline(tmp_path / "photo.yaml", vars={"file": tmp_path / "graded.png", "name": "Bob"}) as pipeline:
        pipeline.render()
    assert (tmp_path / "out" / "graded-Bob.png").exists()
