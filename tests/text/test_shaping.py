"""Shaping and fonts. The expected pictures are HarfBuzz's glyphs, filled here from their outlines."""

import shutil

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

from crossframe import CrossframeWarning, PipelineError
from support import render, run_python, write
from text.inks import bounds, coloured, drawn, font_file

hb = pytest.importorskip("uharfbuzz")
pytestmark = pytest.mark.filterwarnings("error::crossframe.CrossframeWarning")

SIZE, START, FINE = 64, (10, 90), 4
FRAME = (640, 130)
LATIN, ARABIC, HEBREW = "DroidSans", "NotoSansArabic-Regular", "NotoSansHebrew-Regular"


class Contours(list):
    """A pen that keeps polygons."""

    def moveTo(self, point):
        self.append([point])

    def lineTo(self, point):
        self[-1].append(point)

    def qCurveTo(self, control, end):
        t = np.linspace(0, 1, 6)[1:, None]
        self[-1] += list((1 - t) ** 2 * self[-1][-1] + 2 * t * (1 - t) * control + t**2 * end)

    def curveTo(self, *points):
        raise AssertionError("TrueType outlines have no cubic curves")

    def closePath(self):
        pass


def by_harfbuzz(runs, features=None):
    """The coverage of runs, which are given from left to right as (font, text, direction)."""
    winding, x = np.zeros((FRAME[1] * FINE, FRAME[0] * FINE), np.int8), START[0]
    for name, text, direction in runs:
        font, buffer = hb.Font(hb.Face(hb.Blob.from_file_path(str(font_file(name))))), hb.Buffer()
        buffer.add_str(text)
        buffer.direction, scale = direction, SIZE / font.face.upem
        buffer.guess_segment_properties()
        hb.shape(font, buffer, features)
        for glyph, place in zip(buffer.glyph_infos, buffer.glyph_positions, strict=True):
            assert glyph.codepoint
            font.draw_glyph_with_pen(glyph.codepoint, contours := Contours())
            for contour in contours:
                points = (np.add(contour, (place.x_offset, place.y_offset)) * (scale, -scale) + (x, START[1])) * FINE
                (left, top), (right, bottom) = points.min(axis=0).astype(int), points.max(axis=0).astype(int) + 1
                filled, (xs, ys) = Image.new("L", (right - left, bottom - top)), points.T
                ImageDraw.Draw(filled).polygon((points - (left, top)).ravel().tolist(), 1)
                turn = np.sign(xs @ np.roll(ys, 1) - ys @ np.roll(xs, 1))
                winding[top:bottom, left:right] += np.int8(turn * np.asarray(filled))
            x += place.x_advance * scale
    return (winding != 0).reshape(FRAME[1], FINE, FRAME[0], FINE).mean(axis=(1, 3))


def ours(text, **keys):
    return drawn(text, FRAME, font_size=SIZE, position=START, align="left", valign="bottom", **keys)[..., 3] / 255


def difference(one, other):
    """At its worst. Hinting moves edges by part of a pixel, which the blur forgives; it forgives no dot or mark."""
    return np.abs(gaussian_filter(one - other, 1.5)).max()


SCRIPTS = {
    "arabic": ("السَّلام عليكم!", [
        (LATIN, "!", "rtl"), (ARABIC, "عليكم", "rtl"), (LATIN, " ", "rtl"), (ARABIC, "السَّلام", "rtl"),
    ]),
    "hebrew first": ("שָׁלוֹם (Anna) 42!", [
        (LATIN, "!", "rtl"), (LATIN, "42", "ltr"), (LATIN, ") ", "rtl"), (LATIN, "Anna", "ltr"), (LATIN, " (", "rtl"),
        (HEBREW, "שָׁלוֹם", "rtl"),
    ]),
    "latin first": ("Anna שלום!", [(LATIN, "Anna ", "ltr"), (HEBREW, "שלום", "rtl"), (LATIN, "!", "ltr")]),
    "devanagari": ("हिन्दीक्षत्रियकीर्ति", [("NotoSansDevanagari-Regular", "हिन्दीक्षत्रियकीर्ति", "ltr")]),
    "thai": ("น้ำที่ผู้ใหญ่ปั้นญี่ปุ่น", [("NotoSansThai-Regular", "น้ำที่ผู้ใหญ่ปั้นญี่ปุ่น", "ltr")]),
}  # fmt: skip


@pytest.mark.parametrize("script", SCRIPTS)
def test_other_scripts_are_shaped_as_by_harfbuzz_with_no_key(script):
    text, runs = SCRIPTS[script]
    expected = by_harfbuzz(runs)
    assert difference(ours(text), expected) < 0.3


@pytest.mark.parametrize(("script", "feature"), [("arabic", "mark"), ("devanagari", "rphf"), ("thai", "mkmk")])
def test_the_comparison_sees_a_single_feature(script, feature):
    text, runs = SCRIPTS[script]
    expected = by_harfbuzz(runs, {feature: False})
    assert difference(ours(text), expected) > 0.6


def test_a_font_file_is_shaped_too():
    expected = by_harfbuzz([(ARABIC, "لا إله", "rtl")])
    assert difference(ours("لا إله", font=str(font_file(ARABIC))), expected) < 0.3


@pytest.mark.parametrize("keys", [{}, {"shaping": False}, {"shaping": True}, {"width": 600}, {"outline": 0}])
def test_latin_is_kerned_only_with_a_new_key(keys):
    is_kerned = difference(ours("AVATAR To.", **keys), by_harfbuzz([(LATIN, "AVATAR To.", "ltr")])) < 0.3
    assert is_kerned == (keys not in ({}, {"shaping": False}))


def test_only_the_missing_letter_comes_from_another_font():
    expected = by_harfbuzz([("NotoSans-Regular", "Ł", "ltr"), (LATIN, "ukasz", "ltr")])
    assert difference(ours("Łukasz", shaping=True), expected) < 0.3


def test_with_no_system_fonts(tmp_path):
    """Built-in letters are the same, the monospace gives `Ł` alone, and the warnings say what to install."""
    empty = write(tmp_path / "fonts.conf", f"<fontconfig><cachedir>{tmp_path}</cachedir></fontconfig>")
    keys = {"font_size": SIZE, "position": START, "align": "left", "valign": "bottom", "shaping": True}
    texts = ["Crème brûlée", "Łukasz", "ไทย 語 \N{GRINNING FACE}"]
    code = f"""
        import crossframe, numpy
        for number, text in enumerate({texts!a}):
            nodes = {{"out": {{"type": "text", "text": text, **{keys}}}}}
            with crossframe.open_pipeline({{"size": {FRAME}, "nodes": nodes}}) as pipeline:
                (frame,) = pipeline.frames("out")
                numpy.save(str(number), crossframe.to_numpy(frame.array)[..., 3] / 255)
    """
    result = run_python(code, cwd=tmp_path, env={"FONTCONFIG_FILE": str(empty)})
    assert result.returncode == 0, result.stderr
    assert np.array_equal(np.load(tmp_path / "0.npy"), ours(texts[0], shaping=True))
    expected = by_harfbuzz([("DroidSansMono", "Ł", "ltr"), (LATIN, "ukasz", "ltr")])
    assert difference(np.load(tmp_path / "1.npy"), expected) < 0.3
    for advice in ("monospace has Ł", "Noto Sans Thai", "fonts-noto-cjk", "fonts-noto-color-emoji"):
        assert advice in result.stderr


def test_a_letter_that_no_font_has_is_marked_and_named():
    with pytest.warns(CrossframeWarning, match="no installed font has \U000f1234\n.*Install"):
        marked = ours("a\U000f1234", shaping=True)
    assert difference(marked, by_harfbuzz([(LATIN, "a", "ltr"), ("DroidSansMono", "\ufffd", "ltr")])) < 0.3


@pytest.mark.parametrize(
    ("keys", "file"),
    [
        ({"font": "noto sans"}, "NotoSans-Regular"),
        ({"font": "Noto Sans Bold"}, "NotoSans-Bold"),
        ({"font": "Noto Sans", "style": "sans-bold"}, "NotoSans-Bold"),
    ],
)
def test_an_installed_font_by_name(keys, file):
    expected = by_harfbuzz([(file, "Regina", "ltr")])
    assert difference(ours("Regina", **keys), expected) < 0.3


@pytest.mark.parametrize(("name", "meant"), [("Notto Sans", "Noto Sans"), ("Noto Sans Bolt", "Noto Sans Bold")])
def test_a_mistyped_name_gets_the_nearest(name, meant):
    font_file("NotoSans-Bold")
    with pytest.raises(PipelineError, match=f"no font of that name is installed\n.*Did you mean '{meant}'"):
        drawn("a", font=name)


def test_font_files(tmp_path):
    shutil.copy(font_file("DroidSerif"), tmp_path / "brand")
    assert np.array_equal(drawn("a", font=str(tmp_path / "brand"), width=99), drawn("a", style="serif", width=99))
    with pytest.raises(PipelineError, match=r"there is no file .*brand\.ttf\. Did you mean 'brand'"):
        drawn("a", font=str(tmp_path / "brand.ttf"))
    with pytest.raises(PipelineError, match="cannot be read as a font"):
        drawn("a", font=str(write(tmp_path / "bad.ttf", "no font")), shaping=True)


def test_emoji_keep_their_colours_and_join():
    font_file("NotoColorEmoji")
    picture = drawn("I \N{LARGE BLUE CIRCLE}", font_size=40, color="red")
    red, _, blue, alpha = np.moveaxis(picture.astype(int), 2, 0)
    assert bounds(coloured(picture, (255, 0, 0, 255)))[2] < bounds((blue > red + 100) & (alpha == 255))[0]
    for joined in ("\U0001f469\u200d\U0001f4bb", "\U0001f44d\U0001f3fd", "\U0001f1f5\U0001f1f1", "1\ufe0f\u20e3"):
        assert 30 < np.ptp(bounds(drawn(joined, font_size=40))[::2]) < 52


def test_emoji_make_grey_coloured_and_are_decoded_for_linear_light():
    font_file("NotoColorEmoji")

    def centre(**keys):
        text = {"type": "text", "input": "back", "text": "\N{LARGE BLUE CIRCLE}", "font_size": 30}
        return render({"back": {"type": "solid", "color": 0, **keys}, "out": text}, "out", size="40x40")[0][20, 20]

    encoded = centre(format="r32f", colorspace="srgb")
    assert encoded[2] > encoded[0] + 0.4
    light = centre(format="rgba32f", colorspace="linear")
    assert light == pytest.approx(((encoded + 0.055) / 1.055) ** 2.4, abs=1e-3)


def test_shaped_text_stays_text():
    assert drawn('"}; #error $x %s {0} <b> {\\b1}', shaping=True)[..., 3].any()
    assert np.array_equal(drawn("\ufeffe\u0301\0 \r\n", shaping=True), drawn("é", shaping=True))
    for blank in ("", " \n"):
        assert not drawn(blank, box=True, outline=2)[..., 3].any()


def test_shaped_text_is_the_same_after_unshaped_text():
    """Each kind has a FreeType of its own."""
    script = """
        import crossframe, zlib
        for keys in {}:
            nodes = dict(a=dict(type="text", text="Morning hills", font_size=11, **keys))
            with crossframe.open_pipeline(dict(size="96x24", nodes=nodes)) as pipeline:
                pixels = crossframe.to_numpy(next(pipeline.frames("a")).array)
        print(pixels.any(), zlib.crc32(pixels))
    """
    shaped = {"outline": 0.8}
    alone, second = (run_python(script.format(order)).stdout for order in ([shaped], [{}, shaped]))
    assert alone == second and alone.startswith("True")
