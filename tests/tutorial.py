"""Following the tutorial, and checking what each step gives."""

import re

import numpy as np
import PIL.Image
import pytest

from manual.tutorial import SHOWN_FRAME, shown_frame, steps

WIDTH, HEIGHT, FPS = 640, 360, 30


def balloon_at(frame):
    """The middle of its envelope, as sample_clip.glsl places it."""
    return HEIGHT * (0.4 + 0.3 * frame / FPS), HEIGHT * (1 - 0.62 - 0.04 * frame / FPS)


def is_red(pixels):
    return pixels[..., 0] - pixels[..., 2] > 60


def follow_tutorial(folder, *programs):
    done, pictures = [], []
    for step in steps(folder, *programs):
        done.append(step)
        if step.picture and step.picture.stem != "report":
            pictures.append(np.asarray(shown_frame(step.folder), int))
            shown = np.asarray(PIL.Image.open(step.picture), int)
            assert np.abs(pictures[-1] - shown).mean() < 4, f"the page does not show this step: {step.picture.name}"
    finished, footage, lake, inked, labelled = pictures
    x, y = map(round, balloon_at(SHOWN_FRAME))
    mirrored = round(0.66 * HEIGHT + (0.66 * HEIGHT - y) / 1.5)
    assert footage.shape == (HEIGHT, WIDTH, 3)
    assert is_red(footage[y, x]) and not is_red(footage[mirrored, x])
    assert is_red(lake[y, x]) and is_red(lake[mirrored, x])
    rim = np.s_[y - 33 : y - 28, x]  # the envelope's radius is 30.6
    assert inked[rim].sum(1).min() < 0.7 * lake[rim].sum(1).min()
    changed = np.argwhere(np.abs(labelled - inked).max(2) > 64)
    assert (changed.min(0) + changed.max(0)) / 2 == pytest.approx([y - 55, x], abs=6)
    assert np.array_equal(labelled, finished)

    project, tested, used = done[-1].folder, done[5].printed, done[6].printed
    assert PIL.Image.open(project / "out/rough.png").size == (WIDTH, HEIGHT)
    assert re.findall(r"^failed +\S+::(\w+)", tested, re.MULTILINE) == ["inked"]
    assert "inked" in (project / "report.html").read_text("utf-8")
    assert np.load(project / "baselines/mine/balloon/0045.npy") == pytest.approx(balloon_at(45), abs=4)
    printed = re.findall(r"^(\d) \(360, 640, 4\) (\d+)$", used, re.MULTILINE)
    assert np.array(printed, int) == pytest.approx(np.array([(t, balloon_at(FPS * t)[0]) for t in range(3)]), abs=1.5)
