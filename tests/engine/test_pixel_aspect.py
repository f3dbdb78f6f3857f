"""Pixels that are not square, through a node with a `size:` of its own."""

import numpy as np
import pytest

import crossframe
from crossframe.media import write_image
from support import shader


@pytest.mark.parametrize(("size", "aspect"), [(None, 2), ("16x12", 2), ("16x6", None)])
def test_only_the_same_shape_keeps_the_pixel_aspect(size, aspect, tmp_path):
    path = tmp_path / "narrow.exr"
    image = crossframe.Image(8, 6, crossframe.FORMATS["rgba32f"], "linear", tags={"pixel_aspect": 2})
    write_image(path, np.ones(image.shape, np.float32), image)
    nodes = {"in": {"type": "read", "path": str(path)}, "out": shader("o = vec4(1);", "in", size=size)}
    with crossframe.open_pipeline({"nodes": nodes}) as pipeline:
        [frame] = pipeline.frames("out")
    assert frame.image.tags.get("pixel_aspect") == aspect
