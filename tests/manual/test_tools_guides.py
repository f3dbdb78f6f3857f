"""The examples in the pages on pipeline files and on the tools work."""

from crossframe import open_pipeline
from crossframe.spec.yaml import parse
from manual.reader import blocks


def test_the_feedback_example():
    with open_pipeline(
        {"size": "160x90", **parse(blocks("reference/pipeline-files.md", "yaml")[1], "docs")[0]}
    ) as pipeline:
        covered = [int((frame.array[..., 3] > 0).sum()) for frame in pipeline.frames("trail", frames=[0, 20])]
    assert 0 < covered[0] < covered[1]
