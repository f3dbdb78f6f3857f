"""The examples as a whole. Their pictures are checked by their own `tests:`."""

import shutil
from fractions import Fraction

import av
import numpy as np
import pytest

from crossframe import open_pipeline
from crossframe.node.registry import registry
from crossframe.spec.document import Document
from support import ROOT, corpus

PIPELINES = [ROOT / "pipeline.yaml", *sorted((ROOT / "examples").rglob("*.yaml"))]


@pytest.mark.parametrize("path", PIPELINES, ids=lambda path: path.relative_to(ROOT).as_posix())
def test_every_example_has_a_visual_test(path):
    data = Document.load(path).data
    assert data.get("tests") or data["output"]  # a sub-graph is tested through the example that includes it


def test_every_node_that_gives_a_picture_has_a_visual_test():
    documents = [Document.load(path).data for path in (*PIPELINES, *(ROOT / "tests").rglob("*.yaml"))]
    covered = {node["type"] for data in documents if "tests" in data for node in data["nodes"].values()}
    # These three have no picture without a program at their other end. Their own suites compare their pixels.
    assert set(registry().types) - covered <= {"discard", "input", "receive"}


def test_real_footage_goes_through_the_video_example(tmp_path):
    clip = shutil.copy(corpus("video/internal_emulator_transformer_output.mp4"), tmp_path)
    overrides = {
        "clip.path": clip,
        "out.path": tmp_path / "out.mp4",
        "clip.size": "320x180",
        "glare.params.strength": 0,
    }
    with open_pipeline(ROOT / "examples/video.yaml", set=overrides) as pipeline:
        assert pipeline.render().frames == 149
    with av.open(clip) as source, av.open(tmp_path / "out.mp4") as result:
        assert result.streams.video[0].average_rate == Fraction(30000, 1001)
        assert len(result.streams.audio) == 1
        small = {"width": 32, "height": 18, "format": "rgb24", "interpolation": "AREA"}
        pairs = zip(source.decode(video=0), result.decode(video=0), strict=True)
        before, after = np.array([[frame.to_ndarray(**small) for frame in pair] for pair in pairs], float).swapaxes(
            0, 1
        )
    # With no glare, the middle of the picture, which the vignette leaves alone, comes out as it went in.
    assert np.abs(after - before)[:, 4:14, 8:24].mean() < 3
