"""What holds across the nodes: alpha, formats, labels, and the two ways of running a shader."""

import re

import numpy as np
import pytest

import crossframe
from crossframe import FORMATS, PipelineError
from crossframe.node.registry import registry
from library.frames import apply, close, picture, premultiply
from support import ROOT, constant, python, random_frame, render

FAMILIES = ("generate", "text", "geometry", "filter", "colour", "compose", "arrays")
TYPES = {name: kind for name, kind in registry().types.items() if kind.__module__.split(".")[1] in FAMILIES}
MIXERS = {
    "resize": {"size": "5x9"},
    "transform": {"rotate": 20},
    "corner_pin": {"corners": [[1, 0], [7, 1], [8, 6], [0, 5]]},
    "blur": {},
    "sharpen": {},
    "median": {},
    "morphology": {},
    "convolve": {"kernel": [[1, 2, 1]]},
    "bloom": {"radius": 2},
}
FILTERS = {
    **MIXERS,
    "crop": {"size": "3x3"},
    "pad": {"border": 1, "color": "#ff000080"},
    "adjust": {"gamma": 2},
    "tonemap": {},
    "text": {"text": "a", "font_size": 9},
    "shape": {"shape": "ellipse", "color": [0.5, 0.5, 0.5, 0.5], "outline": 1},
    "chroma_key": {},
    "equalize": {},
    "auto_levels": {},
    "temporal_average": {},
    "side_by_side": {},
}


@pytest.mark.parametrize("type", MIXERS)
def test_hidden_green_never_shows(type):
    frame = np.zeros((6, 8, 4), np.uint8)
    frame[:, :4], frame[:, 4:] = (255, 0, 0, 255), (0, 255, 0, 0)
    result = apply(type, frame, **MIXERS[type])
    visible = result[result[..., 3] > 0]
    assert len(visible) > 10
    close(visible[:, :3], (255, 0, 0), 0)


@pytest.mark.parametrize("type", FILTERS)
def test_premultiplied_input_gives_the_same_picture(type):
    keys = FILTERS[type] | ({"filter": "bilinear"} if type == "resize" else {})
    nodes = {
        "straight": constant(picture(8, 6)),
        "multiplied": {"type": "convert", "input": "straight", "premultiplied": True},
        "a": {"type": type, "input": "straight", **keys},
        "b": {"type": type, "input": "multiplied", **keys},
    }
    with crossframe.open_pipeline({"nodes": nodes}) as pipeline:
        ((a, b),) = pipeline.frames("a", "b")
        close(crossframe.to_numpy(b.array), premultiply(crossframe.to_numpy(a.array)), 1e-4)


@pytest.mark.parametrize(
    "type", [name for name in FILTERS if name not in ("chroma_key", "pad", "transform", "corner_pin")]
)
def test_one_channel_is_treated_as_opaque_grey(type):
    mask = picture(8, 6)[..., 0]
    grey = np.dstack([mask, mask, mask, np.ones_like(mask)])
    close(apply(type, mask, **FILTERS[type]), apply(type, grey, **FILTERS[type])[..., 0], 1e-4)


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_goes_through_both_sides(format):
    frame = abs(random_frame(format, 5, 3))
    if frame.ndim == 3:
        frame[..., 3] = FORMATS[format].full_scale
    nodes = {
        "frame": constant(frame),
        "mirrored": {"type": "transform", "input": "frame", "scale": [-1, 1]},
        "same": {"type": "median", "input": "mirrored", "radius": 0},
        "out": {"type": "blur", "input": "same", "sigma": 0},
    }
    (result,) = render(nodes, "out")
    assert result.dtype == frame.dtype
    close(result, frame[:, ::-1], 1e-6)


def test_half_floats_round_to_the_nearest():
    """Rounding towards 0 would darken a feedback loop a little on every turn."""
    frame = picture()
    close(apply("convert", frame, format="rgba16f"), frame.astype(np.float16), 0)


@pytest.mark.parametrize("type", [name for name in FILTERS if TYPES[name].side == "gl"])
def test_compute_and_fragment_shaders_agree(type, monkeypatch):
    results = []
    for renderers in ("", "no renderer"):
        monkeypatch.setattr("crossframe.gl.context._DATA_CENTRE", re.compile(renderers))
        results.append(apply(type, picture(), **FILTERS[type]))
    close(*results)


class Ids(crossframe.Node[crossframe.Params], type="ids"):
    inputs = (0, 0)

    def describe(self, ctx):
        return ctx.output(format=FORMATS["r32f"], colorspace="data", exact=True)

    def process(self, frame, inputs, outputs):
        crossframe.store(outputs[0], np.float32(np.arange(48).reshape(6, 8) % 3 * 1000))


@pytest.mark.parametrize("type", MIXERS)
def test_labels_are_never_blended(type, monkeypatch):
    monkeypatch.setitem(registry().types, "ids", Ids)
    if type in ("resize", "transform", "corner_pin", "median", "morphology"):
        assert set(apply(type, {"type": "ids"}, **MIXERS[type]).ravel()) <= {0, 1000, 2000}
    else:
        with pytest.raises(PipelineError, match="cannot be blended"):
            apply(type, {"type": "ids"}, **MIXERS[type])
        nodes = {"ids": {"type": "ids"}, "shown": python(lambda ids: ids / 2000, "ids", colorspace="srgb")}
        assert render({**nodes, "out": {"type": type, "input": "shown", **MIXERS[type]}}, "out")[0].any()


@pytest.mark.parametrize("type", ["blur", "adjust", "median"])
def test_size_on_a_node_that_cannot_resize(type):
    with pytest.raises(PipelineError, match="`resize`"):
        apply(type, picture(), size="4x4")


@pytest.mark.parametrize("type", TYPES)
def test_each_node_is_described_and_has_a_visual_test(type):
    assert TYPES[type].__doc__
    assert all(field.description for field in TYPES[type].params_model.model_fields.values())
    assert list((ROOT / "tests/library/baselines").glob(f"*/{type}/*"))
