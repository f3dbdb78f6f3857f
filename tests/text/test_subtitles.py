"""When and how `subtitles` shows its cues."""

import re
import shutil
import subprocess
from fractions import Fraction

import numpy as np
import pytest
from PIL import Image

from crossframe_nodes.text import _captions
from support import ROUTES, render, write
from text.inks import CAPITAL, bounds, coloured, drawn, font_file, lines

pytestmark = pytest.mark.filterwarnings("error::crossframe.CrossframeWarning")
WHITE, RED, GREEN, BLUE = (255, 255, 255, 255), (255, 0, 0, 255), (0, 255, 0, 255), (0, 0, 255, 255)
ASS = """
    [Script Info]
    ScriptType: v4.00+
    PlayResX: 800
    PlayResY: 400
    ScaledBorderAndShadow: yes

    [V4+ Styles]
    Format: Name, Fontname, Fontsize, PrimaryColour, OutlineColour, BackColour, Bold, BorderStyle, Outline, Shadow, \
Alignment, MarginL, MarginR, MarginV, ScaleX, ScaleY
    Style: Default,{font},60,&H000000FF,&H00FF0000,&H0000FF00,0,1,4,8,2,40,40,20,100,100
    Style: Sign,{font},40,&H00FFFFFF,&H0000FF00,&H00000000,-1,3,6,0,7,60,20,40,100,100

    [Events]
    Format: Layer, Start, End, Style, MarginL, Text
"""


@pytest.fixture
def srt(tmp_path):
    def stamp(milliseconds):
        return f"00:00:{milliseconds // 1000:02},{milliseconds % 1000:03}"

    def node(*cues, **keys):
        cues = [(0, 1000, cue) if isinstance(cue, str) else cue for cue in cues]
        text = "\n".join(f"{n}\n{stamp(a)} --> {stamp(b)}\n{words}\n" for n, (a, b, words) in enumerate(cues, 1))
        return {"type": "subtitles", "file": str(write(tmp_path / "a.srt", text)), **keys}

    return node


@pytest.fixture
def ass(tmp_path):
    def node(*cues, family="", **keys):
        events = "".join(f"    Dialogue: 0,0:00:00.00,0:00:01.00,{cue}\n" for cue in cues)
        return {"type": "subtitles", "file": str(write(tmp_path / "a.ass", ASS.format(font=family) + events)), **keys}

    return node


def shown(node, size="400x200"):
    return render({"out": node}, "out", size=size)[0]


def is_up(nodes, **settings):
    return [bool(frame[..., 3].any()) for frame in render(nodes, "out", size="40x40", **settings)]


@pytest.mark.parametrize("fps", ["10", "30", "30000/1001"])
def test_a_cue_is_up_from_its_start_to_just_before_its_end(srt, fps):
    times = [(100, 300), (301, 400), (700, 1001), (1100, 1100)]
    expected = [any(a <= 1000 * index / Fraction(fps) < b for a, b in times) for index in range(36)]
    nodes = {"out": srt(*((a, b, "H") for a, b in times))}
    assert is_up(nodes, frames=36, fps=fps) == expected
    assert is_up(nodes, frames=[2, 8, 30], fps=fps) == [expected[index] for index in (2, 8, 30)]


def test_cues_follow_the_clock_that_they_are_on(srt):
    clip = {"type": "retime", "input": "clear", "duration": 1}
    nodes = {
        "clear": {"type": "solid", "color": "transparent"},
        "clip": clip,
        "cues": srt((100, 300, "H"), input="clip"),
    }

    def up(**more):
        return np.flatnonzero(is_up(nodes | more, fps=10)).tolist()

    assert up(out={"type": "retime", "input": "cues", "speed": 0.5}) == [2, 3, 4, 5]
    assert up(out={"type": "retime", "input": "cues", "speed": -1}) == [7, 8]
    assert up(out={"type": "sequence", "inputs": ["clip", "cues"]}) == [11, 12]
    assert up(slow={"type": "retime", "input": "clip", "speed": 0.5}, out=nodes["cues"] | {"input": "slow"}) == [1, 2]


@pytest.mark.parametrize("route", ROUTES)
def test_each_cue_is_laid_out_once_and_overlapping_cues_stack(srt, route, monkeypatch):
    made, block = [], _captions.Block
    monkeypatch.setattr(_captions, "Block", lambda spans, *rest: made.append(spans[0].text) or block(spans, *rest))
    nodes = {"out": srt((0, 600, "HHHHHH"), (300, 900, "HH"), font_size=20)}
    frames = render(nodes, "out", frames=10, fps=10, size="200x100", options={"route": route, "window": 4})
    assert made == ["HHHHHH", "HHHHHH", "HH", "HH"]
    (first,), (above, below), (second,) = (lines(frames[index]) for index in (2, 3, 6))
    assert np.array_equal(below, first)
    assert np.array_equal(above[::2], second[::2]) and np.array_equal(second[1::2], first[1::2])
    assert not frames[9][..., 3].any()


@pytest.mark.parametrize(("width", "height"), [(800, 400), (400, 800)])
def test_the_defaults_follow_the_frame(srt, width, height):
    frame = shown(srt("HEH " * 20), (width, height))
    *_, (left, top, right, bottom) = rows = lines(coloured(frame, WHITE))
    assert len(rows) > 1 and min(row[0] for row in rows) >= width / 20
    assert (left + right) / 2 == pytest.approx(width / 2, abs=1)
    assert bottom - top == pytest.approx(20 * CAPITAL, abs=1)
    assert bottom == pytest.approx(0.95 * height - 20 / 14 - 20 / 4, abs=1)
    assert coloured(frame, (0, 0, 0, 255)).any()


@pytest.mark.parametrize("place", [{"anchor": "top-right", "margin": 9}, {"position": [50, 30], "align": "left"}])
def test_it_takes_the_keys_of_text_and_they_win_over_the_file(srt, ass, place):
    keys = {"style": "serif", "font_size": 24, "line_spacing": 1.5, "color": "yellow", "opacity": 0.8, "width": 150}
    keys |= {"outline": 1, "outline_color": "red", "shadow": 2, "shadow_color": "blue", "box": False, **place}
    expected = drawn("Some words that wrap", "400x200", **keys)
    assert np.array_equal(shown(srt('{\\an1}Some <font color="red">words</font> that wrap', **keys)), expected)
    assert np.array_equal(shown(ass("Default,0,{\\pos(9,9)\\fs9}Some words that wrap", **keys)), expected)


def test_inline_tags(srt):
    keys = {"font_size": 30, "outline": 0, "position": [200, 100]}
    for tag, style in [("b", "serif-bold"), ("i", "serif-italic")]:
        expected = drawn("Word", "400x200", style=style, **keys)
        assert np.array_equal(shown(srt(f"<{tag}>Word</{tag}>", style="serif", **keys)), expected)
    _, (left, top, right, _) = lines(shown(srt("<u>HH</u>HH", **keys)))
    assert top > 100 and right == pytest.approx(200, abs=1) and left < 170
    frame = shown(srt('<font color="#ff0000">H<c.lime>H</c>H</font>H', **keys))
    assert [bounds(coloured(frame, colour))[2] // 21 for colour in (GREEN, RED, WHITE)] == [9, 10, 11]


def test_coloured_words_weigh_as_much_as_the_others(srt):
    plain, tagged = (shown(srt(text, outline=0))[..., 3].sum() for text in ("Words", '<font color="white">Words'))
    assert tagged == pytest.approx(plain, rel=0.02)


def test_ass_styles_are_scaled_to_the_frame(ass):
    frame = shown(ass("Default,0,H"))
    letter, outline, shadow = (bounds(coloured(frame, colour)) for colour in (RED, BLUE, GREEN))
    ascent_and_descent = (1901 + 483) / 2048
    assert letter[3] - letter[1] == pytest.approx(30 / ascent_and_descent * CAPITAL, abs=1)
    assert outline - letter == pytest.approx([-2, -2, 2, 2], abs=1)
    assert (shadow - outline)[2:] == pytest.approx([4, 4], abs=1)
    assert tuple(bounds(coloured(shown(ass("Sign,0,H")), GREEN))[:2]) == (30, 20)
    assert not coloured(shown(ass("Sign,0,H", box="red")), GREEN).any()
    left, top, right, bottom = bounds(coloured(shown(ass("Sign,0,{\\an5\\pos(200,300)}H")), GREEN))
    assert ((left + right) / 2, (top + bottom) / 2) == pytest.approx((100, 150), abs=0.5)


@pytest.mark.parametrize(
    "cue",
    [
        "Default,0,Two lines\\Nof {\\b1}bold{\\b0} text",
        "Default,300,A margin",
        "Default,0,{\\an9}Top right",
        "Default,0,{\\an4\\pos(100,150)\\fs90}Pinned",
        "Default,0,{\\c&HFFFFFF&}White {\\r}and red",
    ],
)
def test_ass_agrees_with_libass(ass, cue, tmp_path):
    font_file("NotoSans-Bold")
    filters = shutil.which("ffmpeg") and subprocess.run(["ffmpeg", "-filters"], capture_output=True, text=True).stdout
    if not re.search(r" ass +V->V", filters or ""):
        pytest.skip("needs the ffmpeg program, with libass")
    ours = shown(ass(cue, family="Noto Sans"))
    command = "ffmpeg -v error -f lavfi -i color=black:400x200,format=rgb24 -vf ass=a.ass -frames 1 a.png"
    subprocess.run(command.split(), cwd=tmp_path, check=True)
    theirs = np.asarray(Image.open(tmp_path / "a.png").convert("RGBA"))
    for colour in (RED, BLUE):
        assert bounds(coloured(ours, colour)) == pytest.approx(bounds(coloured(theirs, colour)), abs=4)


def test_a_files_colours_are_srgb_on_any_picture(srt):
    def brightest(**keys):
        cues = srt('<font color="#804020">H</font>', input="back", font_size=60)
        nodes = {"back": {"type": "solid", "color": 0, **keys}, "out": cues}
        return render(nodes, "out", size="80x80")[0][..., :3].max(axis=(0, 1))

    assert tuple(brightest(format="r8", colorspace="srgb")) == (128, 64, 32)
    assert brightest(format="rgba32f", colorspace="linear") == pytest.approx([0.2159, 0.0513, 0.0144], abs=1e-4)
