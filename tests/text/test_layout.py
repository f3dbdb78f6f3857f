"""Where shaped text goes, and what is painted around it."""

import numpy as np
import pytest
from scipy.ndimage import distance_transform_edt, gaussian_filter

import crossframe
from crossframe import PipelineError
from crossframe_nodes.text import _captions
from library.frames import apply, close, picture, premultiply, unpremultiply
from support import ROUTES, constant, python, render
from text.inks import CAPITAL, bounds, coloured, drawn, font_file, lines

pytestmark = pytest.mark.filterwarnings("error::crossframe.CrossframeWarning")
MONO = 1229 / 2048
"""The width of each letter of `mono`, in font sizes."""
LOOK = {"outline": 2, "outline_color": "blue", "shadow": 3, "box": "#00ff0080", "color": "red"}


@pytest.mark.parametrize(
    ("align", "valign", "share"), [("left", "top", 0), ("center", "middle", 0.5), ("right", "bottom", 1)]
)
def test_lines_are_aligned_on_the_position(align, valign, share):
    first, second = lines(drawn("HHHH\nHH", align=align, valign=valign, position=[100, 50], shaping=True))
    for left, _, right, _ in (first, second):
        assert left + share * (right - left) == pytest.approx(100, abs=2)
    assert first[1] + share * (second[3] - first[1]) == pytest.approx(50, abs=1)
    assert second[3] - first[3] == 25


@pytest.mark.parametrize(
    ("anchor", "across", "down"), [("top-left", 0, 0), ("right", 1, 0.5), ("center", 0.5, 0.5), ("bottom", 0.5, 1)]
)
def test_the_box_stands_at_the_anchor(anchor, across, down):
    box = bounds(drawn("abcde", style="mono", box="white", box_padding=4, anchor=anchor, margin=["5%", "6%"]))
    width, height = 5 * 20 * MONO + 8, 20 * (CAPITAL + 0.5) + 8
    left, top = 10 + across * (180 - width), 6 + down * (88 - height)
    assert box == pytest.approx([left, top, left + width, top + height], abs=0.7)


def test_an_anchor_with_a_position_is_the_point_that_goes_there():
    assert tuple(bounds(drawn("ab", box=True, anchor="bottom-right", position=["75%", 60]))[2:]) == (150, 60)


def test_lines_wrap_at_words_and_a_long_word_breaks():
    keys = {"style": "mono", "align": "left", "position": [10, 50]}
    for text, broken in [("HH HHH HHHH H", "HH HHH\nHHHH H"), ("HHHHHHHH", "HHHHHH\nHH")]:
        assert np.array_equal(drawn(text, width=6.5 * 20 * MONO, **keys), drawn(broken, shaping=True, **keys))


def test_thai_wraps_between_words_and_hebrew_begins_on_the_first_line():
    font_file("NotoSansThai-Regular"), font_file("NotoSansHebrew-Regular")
    for text, broken in [("ประเทศสวยงาม", "ประเทศ\nสวยงาม"), ("שלום לכם שלכם.", "שלום לכם\nשלכם.")]:
        assert np.array_equal(drawn(text, width=105, align="right"), drawn(broken, align="right"))


@pytest.mark.parametrize(("keys", "room"), [({"width": 120}, 120), ({"margin": 20}, 160)])
def test_a_long_name_shrinks_to_one_line(keys, room):
    keys |= {"style": "mono", "max_lines": 1, "box": "white", "box_padding": 0}
    left, top, right, bottom = bounds(drawn("Hubert Wolfeschlegel", **keys))
    assert right - left == pytest.approx(room, abs=1)
    assert bottom - top == pytest.approx(room / 20 / MONO * (CAPITAL + 0.5), abs=1)
    assert np.ptp(bounds(drawn("Ann", **keys))[::2]) == pytest.approx(3 * 20 * MONO, abs=1)


def test_any_text_shrinks_into_its_rectangle_and_no_further_than_it_must():
    rng = np.random.default_rng(0)
    for _ in range(5):
        words = ["H" * length for length in rng.integers(1, 12, rng.integers(2, 20))]
        width, height = rng.integers(40, 190), rng.integers(20, 90)
        keys = {"width": int(width), "height": int(height), "font_size": 90, "box": "white", "box_padding": 0}
        left, top, right, bottom = bounds(drawn(" ".join(words), **keys))
        assert right - left <= width + 1 and bottom - top <= height + 1
        assert right - left >= width - 2 or bottom - top >= height - 2


def test_per_cent_gives_the_same_layout_at_any_size():
    keys = {"font_size": "9%", "width": "61%", "anchor": "bottom", "margin": "7%", "outline": "1%"}
    small, large = (lines(drawn("HEH HH HEEH HEH H HHH EH HEHE", size, **keys)) for size in ("180x130", "720x520"))
    assert len(small) > 1
    assert np.array(small) == pytest.approx(np.array(large) / 4, abs=1)


def test_per_cent_alone_does_not_shape():
    assert np.array_equal(
        drawn("AV", font_size="30%", position=["25%", "50%"]), drawn("AV", font_size=30, position=[50, 50])
    )


def test_the_outline_reaches_so_far_round_the_letters():
    away = distance_transform_edt(drawn("Ho", font_size=60, shaping=True)[..., 3] < 128)
    outlined = drawn("Ho", font_size=60, outline=6, outline_color="blue")
    assert (outlined[(away > 1.5) & (away < 5)] == (0, 0, 255, 255)).all()
    assert not outlined[away > 7.5, 3].any()


def test_clear_letters_are_hollow():
    inside = drawn("H", font_size=80, shaping=True)[..., 3] == 255
    hollow = drawn("H", font_size=80, outline=3, color="transparent")[..., 3]
    assert hollow.max() == 255 and not hollow[inside].any()


@pytest.mark.parametrize("sigma", [0, 3])
def test_the_shadow_is_the_letters_moved_and_blurred(sigma):
    letters = drawn("Ho", font_size=40, shaping=True)[..., 3].astype(float)
    shadow = drawn("Ho", font_size=40, color="transparent", shadow=[7, -4], shadow_blur=sigma, shadow_color="#ff000080")
    expected = gaussian_filter(np.roll(letters, (-4, 7), axis=(0, 1)), sigma) * 128 / 255
    assert np.abs(shadow[..., 3] - expected).max() <= 3
    assert (shadow[shadow[..., 3] > 0, :3] == (255, 0, 0)).all()


def test_the_layers_go_over_the_input_as_one_and_between_pixels():
    back, keys = picture(60, 40), {"text": "Hi", "font_size": 20, **LOOK}
    whole = premultiply(apply("text", size="60x40", format="rgba32f", position=[30, 20], **keys))
    over = 0.6 * (0.75 * whole + 0.25 * np.roll(whole, 1, axis=1))
    expected = over + (1 - over[..., 3:]) * premultiply(back)
    close(apply("text", back, position=[30.25, 20], opacity=0.6, **keys), unpremultiply(expected), 2e-3)
    nodes = {
        "back": constant(back),
        "multiplied": {"type": "convert", "input": "back", "premultiplied": True},
        "out": {"type": "text", "input": "multiplied", "position": [30.25, 20], "opacity": 0.6, **keys},
    }
    close(render(nodes, "out")[0], expected, 2e-3)


@pytest.mark.parametrize(
    ("colorspace", "box", "stored"), [("linear", 0.02, 0.02), ("rec2100-pq", 1, 0.58069), ("srgb", 0.2, 0.2)]
)
def test_a_colour_is_the_stored_value_and_white_is_203_nits_on_hdr(colorspace, box, stored):
    back = {"type": "solid", "color": 0, "format": "rgba32f", "colorspace": colorspace, "size": "30x30"}
    assert apply("text", back, text="H", box=box)[0, 0, :3] == pytest.approx([stored] * 3, rel=0.02)


def test_grey_stays_grey_unless_a_key_has_colour():
    back = np.full((30, 30), 100, np.uint8)
    assert apply("text", back, text="H", box=True)[0, 0] == 30
    assert tuple(apply("text", back, text="H", box="red")[0, 0]) == (255, 0, 0, 255)


@pytest.fixture
def layouts(monkeypatch):
    made, block = [], _captions.Block
    monkeypatch.setattr(_captions, "Block", lambda spans, *rest: made.append(spans[0].text) or block(spans, *rest))
    return made


@pytest.mark.parametrize("route", ROUTES)
def test_moving_fading_and_recolouring_lay_out_nothing(route, layouts):
    keys = {"text": "Hi", "font_size": 20, **LOOK}
    moving = {"position": [{"expr": "20 + 2.5 * frame"}, 20], "opacity": {"expr": "1 - frame / 8"}}
    moving["color"] = [1, {"expr": "frame / 4"}, 0]
    nodes = {"back": constant(picture(60, 40)), "out": {"type": "text", "input": "back", **keys, **moving}}
    frames = render(nodes, "out", frames=4, options={"route": route})
    assert layouts == ["Hi"]
    still = {"position": [27.5, 20], "opacity": 5 / 8, "color": [1, 0.75, 0]}
    close(frames[3], apply("text", picture(60, 40), **keys | still), 1e-6)


@pytest.mark.parametrize("keys", [{}, LOOK])
def test_text_from_a_link_is_what_each_text_gives_alone(keys):
    font_file("NotoSansHebrew-Regular")
    texts = ["AV", "שלום", "", "a longer one\nשל שתי שורות", "AV"]
    nodes = {
        "words": python(lambda frame: texts[frame.index], dtype="text"),
        "out": {"type": "text", "text": {"template": "{words}"}, "font_size": 20, **keys},
    }
    for text, frame in zip(texts, render(nodes, "out", frames=len(texts), size="200x100"), strict=True):
        assert np.array_equal(frame, drawn(text, **keys))


def test_a_key_that_is_set_while_running_takes_effect():
    nodes = {"out": {"type": "text", "text": "AV", "font_size": 20}}
    with crossframe.open_pipeline({"size": "200x100", "nodes": nodes}) as pipeline, pipeline.processor("out") as run:
        for change in ({}, {"out.outline": 2}, {"out.outline": 4}):
            run.submit(set=change)
        run.flush()
        frames = [crossframe.to_numpy(frame.array) for frame in run.receive()]
    for frame, keys in zip(frames, [{}, {"outline": 2}, {"outline": 4}], strict=True):
        assert np.array_equal(frame, drawn("AV", **keys))


def test_text_that_can_move_must_fit_a_texture():
    assert coloured(drawn("W" * 2000, shaping=True), 255).any()
    with pytest.raises(PipelineError, match="at most 16384"):
        drawn("W" * 2000, shaping=True, position=[0, 0])
