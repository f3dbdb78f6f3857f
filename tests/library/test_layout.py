"""Per cent, `anchor`, `margin`, relative sizes and seconds in the built-in nodes."""

from fractions import Fraction

import numpy as np
import pytest

from crossframe import Image, PipelineError, media
from library.frames import apply, close, picture
from support import constant, python, render

FRAME = picture(40, 20)
PLACES = {
    "top-left": (4, 2),
    "top": (17, 2),
    "top-right": (31, 2),
    "left": (4, 8),
    "center": (17, 8),
    "right": (31, 8),
    "bottom-left": (4, 15),
    "bottom": (17, 15),
    "bottom-right": (31, 15),
}


@pytest.mark.parametrize(
    ("type", "per_cent", "pixels", "keys"),
    [
        ("crop", {"position": ["25%", "10%"], "size": "50%"}, {"position": [10, 2], "size": "20x10"}, {}),
        ("pad", {"position": ["25%", "10%"], "size": "200%"}, {"position": [20, 4], "size": "80x40"}, {}),
        ("pad", {"border": "10%"}, {"border": 2}, {}),
        ("transform", {"translate": "-10%"}, {"translate": [-4, -2]}, {"size": "30x30"}),
        ("transform", {"center": ["100%", 3]}, {"center": [40, 3]}, {"rotate": 10}),
        ("resize", {"size": "x10"}, {"size": "20x10"}, {}),
        ("blur", {"sigma": "10%"}, {"sigma": 2}, {}),
        ("sharpen", {"sigma": ["5%", "5%"]}, {"sigma": [2, 1]}, {}),
        ("bloom", {"radius": "15%"}, {"radius": 3}, {}),
        ("median", {"radius": "9%"}, {"radius": 2}, {}),
        ("morphology", {"radius": "15%"}, {"radius": 3}, {}),
        ("distance", {"unit": "50%"}, {"unit": 10}, {}),
        ("side_by_side", {"gap": "20%"}, {"gap": 4}, {"inputs": ["in0", "in0"]}),
    ],
)
def test_per_cent_of_the_picture(type, per_cent, pixels, keys):
    close(apply(type, FRAME, **per_cent, **keys), apply(type, FRAME, **pixels, **keys), 0)


@pytest.mark.parametrize(
    ("type", "per_cent", "plain", "keys"),
    [
        ("gradient", {"start": "25%", "stops": ["50%", 1]}, {"start": 0.25, "stops": [0.5, 1]}, {}),
        ("noise", {"scale": "50%", "offset": "10%"}, {"scale": 10, "offset": [4, 2]}, {"kind": "perlin"}),
        ("test_pattern", {"cell": "25%", "offset": ["5%", "5%"]}, {"cell": 5, "offset": [2, 1]}, {"pattern": "grid"}),
        (
            "shader",
            {"mouse": ["25%", "50%"]},
            {"mouse": [0.25, 0.5]},
            {"code": "void mainImage(out vec4 o, vec2 p) { o = iMouse / 40.; }"},
        ),
    ],
)
def test_per_cent_of_a_generators_size(type, per_cent, plain, keys):
    close(apply(type, size="40x20", **per_cent, **keys), apply(type, size="40x20", **plain, **keys), 0)


@pytest.mark.parametrize(
    ("type", "array", "frame"), [("draw", "position", "background"), ("annotate", "points", "image")]
)
def test_per_cent_of_the_picture_that_is_drawn_on(type, array, frame):
    nodes = {"frame": constant(FRAME), "dots": python(lambda: np.float32([[20, 10]]), shape=[1, 2])}
    node = {"type": type, "inputs": {array: "dots", frame: "frame"}}
    relative, absolute = (render({**nodes, "out": {**node, "point_size": size}}, "out")[0] for size in ("40%", 8))
    close(relative, absolute, 0)


def test_keyframes_may_mix_a_share_with_per_cent():
    ramp = {"type": "gradient", "end": [{"keyframes": {0: 0.25, 1: "75%"}}, 0.5], "format": "r32f"}
    close(render({"ramp": ramp}, "ramp", frames=2, fps=2)[1][0], ((np.arange(8) + 0.5) / 4).clip(0, 1))


@pytest.mark.parametrize("anchor", PLACES)
def test_anchor_and_margin(anchor):
    (x, y), small, keys = PLACES[anchor], picture(5, 3, opaque=True), {"anchor": anchor, "margin": "10%"}
    placed = np.zeros_like(FRAME)
    placed[y : y + 3, x : x + 5] = small
    close(apply("pad", small, size="40x20", **keys), placed, 0)
    close(apply("crop", FRAME, size="5x3", **keys), FRAME[y : y + 3, x : x + 5], 0)
    close(apply("composite", np.zeros_like(FRAME), small, **keys), placed)


def test_a_composite_measures_its_background_wherever_that_is_named():
    nodes = {"back": constant(np.zeros((20, 40), np.float32)), "front": constant(np.ones((2, 4), np.float32))}
    inputs = {"foreground": "front", "background": "back"}
    nodes["out"] = {"type": "composite", "inputs": inputs, "position": ["50%", "25%"], "anchor": "bottom-right"}
    close(render(nodes, "out")[0], np.pad(np.ones((2, 4)), [(3, 15), (16, 20)]), 0)


def test_a_margin_may_not_push_a_crop_out_of_the_picture():
    with pytest.raises(PipelineError, match=r"40x10 at \[2, 2\] reaches outside"):
        apply("crop", FRAME, size="100%x50%", anchor="top-left", margin=2)


@pytest.mark.parametrize(("type", "size"), [("resize", (20, 5)), ("crop", (20, 10)), ("pad", (20, 10))])
def test_one_side_keeps_the_shape_of_a_picture_with_wide_pixels(type, size, tmp_path):
    path = tmp_path / "wide.png"
    media.write_image(path, np.zeros((20, 40, 4), np.uint8), Image(40, 20, tags={"pixel_aspect": Fraction(2)}))
    assert apply(type, {"type": "read", "path": path}, size="20x").shape[1::-1] == size


def test_seconds_in_place_of_frames():
    nodes = {
        "count": python(lambda frame: np.full((6, 8), frame.index, np.float32), format="r32f"),
        "mean": {"type": "temporal_average", "input": "count", "frames": "0.5s"},
    }
    close(render(nodes, "mean", frames=[9], fps=8)[0], (6 + 7 + 8 + 9) / 4)


@pytest.mark.parametrize("sigma", ["wide", [1, 2, 3], "-5%"])
def test_a_wrong_length_names_its_key(sigma):
    with pytest.raises(PipelineError, match="sigma"):
        apply("blur", FRAME, sigma=sigma)
