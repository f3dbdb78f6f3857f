"""`text` that follows a link."""

import numpy as np
import pytest

import crossframe
from crossframe import CrossframeWarning, PipelineError
from crossframe_nodes.text._lettering import Font, GlyphFont
from library.frames import apply, close, picture
from support import ROUTES, constant, python, render

KEYS = {"font_size": 14, "position": [40.25, 20.5]}
TEXTS = ["ab", "A much longer one\nof two lines", "", "i", "i", " \n", "Łódź Ωж", "ab", "{0} $x\t%s\0"]


def following(texts, text=None, **keys):
    return {
        "words": python(lambda frame: texts[frame.index], dtype="text"),
        "out": {"type": "text", "text": text or {"link": "words"}, **KEYS, **keys},
    }


@pytest.mark.filterwarnings("error::crossframe.CrossframeWarning", "ignore:.*all the text is in `mono`")
@pytest.mark.parametrize("route", ROUTES)
def test_each_frame_is_what_its_text_gives_alone(route):
    nodes = {"back": constant(picture(80, 40)), **following(TEXTS, input="back")}
    frames = render(nodes, "out", frames=len(TEXTS), options={"route": route, "window": 4})
    for text, frame in zip(TEXTS, frames, strict=True):
        close(frame, apply("text", picture(80, 40), text=text, **KEYS), 0)


def test_a_template_formats_values():
    nodes = following(["x", "y"], {"template": "{words}: {gain:.2f}"})
    nodes["gain"] = python(lambda frame: frame.index / 3, shape=[])
    for frame, text in zip(render(nodes, "out", frames=2, size="80x40"), ["x: 0.00", "y: 0.33"], strict=True):
        close(frame, apply("text", text=text, size="80x40", **KEYS), 0)


@pytest.mark.parametrize("name", ["DroidSans", "DroidSerif-Italic", "DroidSansMono"])
def test_kept_glyphs_are_set_as_openimageio_sets_them(name):
    rng, letters = np.random.default_rng(0), list("fjAVTo/_ÅgW1.,'  \n\u0301\u00a0語")
    for size in (1, 7, 25):
        slow, fast = Font(name, size), GlyphFont(name, size)
        for _ in range(12):
            arguments = "".join(rng.choice(letters, 14)), *rng.choice([0, 0.5, 1], 2), rng.choice([0, 0.4, 1.25])
            expected, actual = slow.draw(*arguments), fast.draw(*arguments)
            assert actual.corner == expected.corner
            close(actual.mask, expected.mask, 0)


def test_only_new_text_is_laid_out_and_no_texture_is_left(monkeypatch):
    texts, laid_out, objects = [text for count in range(1, 40) for text in ["8" * count] * 2], [], []
    monkeypatch.setattr(
        GlyphFont, "draw", lambda font, text, *rest: laid_out.append(text) or Font.draw(font, text, *rest)
    )
    with crossframe.open_pipeline({"size": "80x40", "frames": len(texts), "nodes": following(texts)}, window=1) as run:
        for _ in range(2):
            objects.append([len(run.machine.gl.objects) for _ in run.frames("out")][4:-4])
    assert laid_out == texts[::2] * 2
    assert len(set(np.ravel(objects))) == 1


def test_a_missing_character_is_named_once():
    with pytest.warns(CrossframeWarning, match="the font has no ẞ") as caught:
        render(following(["a", "ẞ", "ẞ b"]), "out", frames=3)
    assert sum("the font has no" in str(each.message) for each in caught) == 1


def test_text_that_grows_too_large_is_refused():
    with pytest.raises(PipelineError, match="at most 16384"):
        render(following(["a", "W" * 500], font_size=48), "out", frames=2)


def test_set_changes_text_that_was_constant():
    nodes = {"out": {"type": "text", "text": "one", **KEYS}}
    with crossframe.open_pipeline({"size": "80x40", "nodes": nodes}) as pipeline, pipeline.processor("out") as run:
        for change in ({}, {"out.text": "another"}, {"out.text": ""}):
            run.submit(set=change)
        run.flush()
        frames = [crossframe.to_numpy(frame.array) for frame in run.receive()]
    for frame, text in zip(frames, ["one", "another", ""], strict=True):
        close(frame, apply("text", text=text, size="80x40", **KEYS), 0)
