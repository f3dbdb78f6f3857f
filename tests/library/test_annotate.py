"""`annotate`, against pictures that NumPy and OpenImageIO draw."""

import codecs
import re

import numpy as np
import OpenImageIO as oiio
import pytest

import crossframe
from crossframe import ArrayType, CrossframeWarning, PipelineError
from crossframe.node.registry import registry
from library.frames import close, picture, premultiply, unpremultiply
from support import ROUTES, constant, python, render, shader

NAN, INF = np.nan, np.inf
BLACK = np.zeros((60, 160, 4), np.uint8) | np.uint8([0, 0, 0, 255])
WHITE = {"color": "white", "show": "none"}


def array(values, dtype="float32", **keys):
    values = np.asarray(values, dtype)
    return python(lambda: values, **{"shape": list(values.shape), "dtype": dtype, **keys})


def annotated(image=BLACK, **keys):
    """`boxes`, `points` and `masks` are nodes or values."""
    given = {name: keys.pop(name) for name in ("boxes", "points", "masks") if name in keys}
    nodes = {name: each if isinstance(each, dict) else array(each) for name, each in given.items()}
    nodes["image"] = image if isinstance(image, dict) else constant(image)
    return render({**nodes, "out": {"type": "annotate", "inputs": {name: name for name in nodes}, **keys}}, "out")[0]


def outline(x0, y0, x1, y1, width=2):
    y, x = np.mgrid[:60, :160]
    to_edge = np.min([x - x0, x1 - 1 - x, y - y0, y1 - 1 - y], axis=0)
    return (to_edge >= 0) & (to_edge < width)


def trimmed(ink):
    ys, xs = ink.nonzero()
    return ink[ys.min() : ys.max() + 1, xs.min() : xs.max() + 1]


def says(text, box, **keys):
    """Check that a box's tag holds this text, as OpenImageIO draws it letter by letter, and give the tag's corner."""
    drawn = annotated(boxes=[box], color="white", line_width=0, font_size=14, **keys)[..., 0]
    ink, x = np.zeros((40, 400), np.uint8), 5
    for letter in text:
        canvas = oiio.ImageBuf(oiio.ImageSpec(400, 40, 1, "uint8"))
        oiio.ImageBufAlgo.render_text(canvas, x, 25, letter, 14, "DroidSans-Bold", (1.0,))
        ink = np.maximum(ink, canvas.get_pixels("uint8")[..., 0])
        both, one = (oiio.ImageBufAlgo.text_size(each, 14, "DroidSans-Bold").xend for each in (f"{letter}H", "H"))
        x += both - one
    close(trimmed(255 - trimmed(drawn)), trimmed(ink), 0)
    ys, xs = drawn.nonzero()
    return xs.min(), ys.min(), xs.max() + 1, ys.max() + 1


@pytest.mark.parametrize(
    ("box", "pixels"),
    [
        ([10, 5, 50, 40], (10, 5, 50, 40)),
        ([50, 40, 10, 5], (10, 5, 50, 40)),
        ([9.6, 5.4, 50.4, 39.6], (10, 5, 50, 40)),
        ([0, 0, 160, 60], (0, 0, 160, 60)),
        ([-20, 30, 40, 3e38], (-20, 30, 40, 99)),
        ([-3e38, 10, 3e38, 20], (-99, 10, 999, 20)),
        ([20, 20, 23, 21], (20, 20, 23, 21)),
        ([20, 20, 20, 30], (20, 20, 21, 30)),
    ],
)
def test_an_outline_lies_just_inside_its_box(box, pixels):
    close(annotated(boxes=box, **WHITE)[..., 0], 255 * outline(*pixels), 0)


def test_boxes_that_are_nowhere_draw_nothing():
    nowhere = [[NAN, 5, 50, 40], [5, 5, INF, 40], [0, 0, 0, 0], [160, 5, 200, 40], [5, -40, 50, 0], [-9e9, 0, -8e9, 9]]
    frame = picture(160, 60)
    drawn = annotated(frame, boxes=[[*box, 0.5, 1] for box in nowhere], points=[[NAN, 5], [5, INF], [-3e38, 3e38]])
    assert drawn.tobytes() == frame.tobytes()


@pytest.mark.parametrize(
    "dtype", ["float16", "float64", *(f"{sign}int{8 << n}" for sign in ("", "u") for n in range(4))]
)
def test_arrays_of_any_type(dtype):
    left = 3 if dtype[0] == "u" else -3
    boxes = array([[left, 5, 50, 40, 1], [61, 7, 127, 33, 1], [70, 11, 90, 29, 0]], dtype)
    expected = outline(left, 5, 50, 40, 5) | outline(61, 7, 127, 33, 5)
    close(annotated(boxes=boxes, line_width=5, threshold=0.5, **WHITE)[..., 0], 255 * expected, 0)


def test_each_class_has_its_own_colour_and_the_first_row_is_on_top():
    boxes = [[x, 0, x + 1, 60, 1, x] for x in range(100)] + [[0, 20, 160, 21, 1, 7]]
    drawn = annotated(boxes=boxes, show="none")
    assert len(np.unique(drawn[0, :100], axis=0)) == 100
    assert (np.abs(np.diff(drawn[0, :100].astype(int), axis=0)).max(axis=1) > 100).all()
    close(drawn[20, :100], drawn[0, :100], 0)
    close(drawn[20, 100:], drawn[0, 7], 0)


@pytest.mark.parametrize(
    ("rest", "keys", "text"),
    [
        ([0.987, 1], {}, "Café jug 0.99"),
        ([0.05, 0], {"show": "score"}, "0.05"),
        ([0.5, 1], {"show": "name"}, "Café jug"),
        ([1, 2], {}, "2 1.00"),
        ([-12.5, 1234], {}, "1234 -12.50"),
        ([NAN, -1], {}, "-1"),
        ([0.25, NAN], {}, "0.25"),
        ([0.25], {}, "cat 0.25"),
        ([0.25], {"labels": None}, "0.25"),
        ([], {"labels": ['"}; #x\n%s\0']}, '"}; #x %s'),
        ([], {"labels": ["i" * 500], "image": np.hstack([BLACK, BLACK])}, "i" * 37 + "..."),
    ],
)
def test_a_tag_has_the_name_and_the_score(rest, keys, text):
    left, _, _, bottom = says(text, [10, 30, 50, 55, *rest], **{"labels": ["cat", "Café jug", ""], **keys})
    assert (left, bottom) == (10, 30)


def test_a_tag_stays_inside_the_frame():
    assert says("7 0.50", [-30, -30, 20, 20, 0.5, 7])[:2] == (0, 0)
    assert says("7 0.50", [150, 59, 300, 300, 0.5, 7])[2:] == (160, 59)
    assert says("7 0.50", [30, 4, 60, 50, 0.5, 7])[:2] == (30, 4)


@pytest.mark.parametrize(
    "data",
    [b"cat\n\nd\xc3\xb6g", codecs.BOM_UTF8 + b"cat\r\n\r\n d\xc3\xb6g \r\n", "cat\r\n\r\ndög\r\n".encode("utf-16")],
)
def test_names_come_from_a_file(data, tmp_path):
    (tmp_path / "names.txt").write_bytes(data)
    for number, name in ((0, "cat"), (2, "dög")):
        says(name, [10, 30, 50, 55, NAN, number], labels=str(tmp_path / "names.txt"))


def test_a_file_in_another_encoding_is_refused(tmp_path):
    (tmp_path / "names.txt").write_bytes("dög".encode("latin-1"))
    with pytest.raises(PipelineError, match="not UTF-8"):
        annotated(boxes=[1, 2, 3, 4], labels=str(tmp_path / "names.txt"))


def test_names_come_with_the_boxes_unless_the_node_has_its_own(monkeypatch):
    class Finder(crossframe.Node[crossframe.Params], type="finder"):
        inputs = (0, 0)

        def describe(self, ctx):
            return ArrayType((1, 6), tags={"labels": ("cat", "dog")})

        def process(self, frame, inputs, outputs):
            outputs[0][...] = frame.xp.asarray([[10, 30, 50, 55, 0.5, 1]])

    monkeypatch.setitem(registry().types, "finder", Finder)
    plain = [[10, 30, 50, 55, 0.5, 1]]
    close(annotated(boxes={"type": "finder"}), annotated(boxes=plain, labels=["cat", "dog"]), 0)
    close(annotated(boxes={"type": "finder"}, labels=[]), annotated(boxes=plain), 0)


def test_a_character_that_the_font_lacks_is_named():
    with pytest.warns(CrossframeWarning, match="the font has no 猫"):
        annotated(boxes=[[10, 30, 50, 55]], labels=["猫"])


def test_points_are_smooth_discs():
    points = np.array([[[20.5, 20.5, 1], [26, 22.25, 1]], [[159, -1, 1], [80, 30, 0.1]]])
    y, x = np.mgrid[:60, :160] + 0.5
    nearest = np.min([np.hypot(x - px, y - py) for px, py, _ in points.reshape(-1, 3)[:3]], axis=0)
    drawn = annotated(points=points, point_size=9, threshold=0.5, color="white")[..., 0]
    assert np.abs(drawn - 255 * np.clip(5 - nearest, 0, 1)).max() < 0.51


def test_very_many_points_each_in_its_class_colour():
    y, x = np.mgrid[:300, :400]
    points = np.dstack([x + 0.5, y + 0.5, np.ones_like(x), x % 7]).reshape(-1, 4)
    colours = annotated(boxes=[[x, 0, x + 1, 60, 1, x] for x in range(7)], show="none")[0, :7]
    close(annotated(np.zeros((300, 400), np.uint8), points=points, point_size=1), colours[x % 7], 0)


@pytest.mark.parametrize("kind", ["array", "picture"])
def test_coverage_tints_and_is_stretched_to_the_frame(kind):
    frame, mask = picture(16, 12), picture(8, 4, seed=1)[..., 0] * 1.5 - 0.25
    mask[1, 1] = NAN
    alpha = 0.8 * 0.5 * np.nan_to_num(mask).clip(0, 1).repeat(3, 0).repeat(2, 1)[..., None]
    drawn = annotated(frame, masks=constant(mask) if kind == "picture" else mask, color=[1, 0.5, 0, 0.8])
    close(drawn, unpremultiply(alpha * (1, 0.5, 0, 1) + (1 - alpha) * premultiply(frame)))


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32", "int64"])
def test_labels_take_their_classes_colours(dtype):
    labels = (np.arange(160) % 5 * 50)[None].astype(dtype)
    colours = annotated(boxes=[[x, 0, x + 1, 60, 1, x % 5 * 50] for x in range(160)], show="none")
    keys = {"masks": array(labels, dtype)} if dtype == "int64" else {"masks": constant(labels), "mask_values": "labels"}
    close(annotated(mask_opacity=1, **keys), np.where(labels[..., None] == 0, BLACK, colours), 0)
    close(annotated(mask_opacity=1, background=-1, **keys), colours, 0)


def test_masks_follow_their_boxes():
    masks = np.zeros((3, 1, 5), bool)
    masks[0, :, 1:3] = masks[1, :, 2:4] = masks[2, :, 4] = True
    boxes = [[0, 0, 1, 1, 0.9, 8], [1, 0, 2, 1, 0.9, 3], [2, 0, 3, 1, 0.1, 5]]
    drawn = annotated(boxes=boxes, masks=array(masks, "bool"), mask_opacity=1, threshold=0.5, show="none")
    first, second, none = drawn[0, 0], drawn[0, 1], BLACK[0, 0]
    close(drawn[30, 16::32], [none, first, first, second, none], 0)
    assert len({tuple(first), tuple(second), tuple(none)}) == 3


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("renderers", ["", "no renderer"], ids=["compute", "fragment"])
def test_each_frame_has_only_its_own_rows(route, renderers, monkeypatch):
    def boxes(frame):
        return [[40 * row + frame.index, 5, 40 * row + 30, 50] for row in range(3 - frame.index % 4)]

    monkeypatch.setattr("crossframe.gl.context._DATA_CENTRE", re.compile(renderers))
    nodes = {
        "clip": python(lambda frame: np.full((60, 160, 3), frame.index, np.uint8)),
        "boxes": python(boxes, shape=[5, 4], ragged=True),
        "over": {"type": "annotate", "inputs": {"boxes": "boxes", "image": "clip"}, **WHITE},
        "out": python(lambda image: image[..., 0], "over", format="r8"),
    }
    frames = render(nodes, "out", frames=11, size="160x60", options={"route": route, "window": 3})
    for index, frame in enumerate(frames):
        lines = [outline(40 * row + index, 5, 40 * row + 30, 50) for row in range(3 - index % 4)]
        close(frame, np.where(np.any(lines, axis=0), 255, index), 0)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "something to draw"),
        ({"boxes": [[1, 2, 3]]}, r"'boxes' is float32 \[1, 3\], but boxes are rows of 4 to 6"),
        ({"boxes": shader("o = vec4(1);")}, "'boxes' is a picture, but an array"),
        ({"boxes": array([1, 2, 3, 4], ragged=True)}, "one more axis"),
        ({"boxes": array([1, 2, 3, 4], "complex64")}, "real numbers"),
        ({"boxes": array([[1, 2, 3, 4]], shape=[70_000, 4])}, "at most 65,535 boxes"),
        ({"points": 1}, r"'points' is float32 \[\]"),
        ({"masks": [1, 2]}, "no shape for masks"),
        ({"masks": constant(BLACK)}, "'masks' is rgba8, but a mask has one channel"),
        ({"points": [1, 2], "image": array([1])}, "'image' is an array"),
        ({"points": [1, 2], "size": "4x4"}, "`resize`"),
        ({"points": [1, 2], "inputs": ["image", "points"]}, "go by name"),
        ({"points": [1, 2], "inputs": {"image": "image", "point": "points"}}, "'points'"),
        ({"boxes": [1, 2, 3, 4], "labels": "absent.txt"}, "there is no file"),
    ],
)
def test_bad_input(keys, message):
    with pytest.raises(PipelineError, match=message):
        annotated(**keys)
