"""What a caption adds to a frame while it stays, and what a new one costs."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import crossframe
from _added import AfterShader
from harness import HD, Row, Unavailable

TARGET = 20
FRAMES = 1024
WORDS = "A caption is laid out once, and not once a frame, though it is long enough to wrap at this width"
TITLE = {"type": "text", "text": WORDS, "font_size": "5%", "width": "70%", "anchor": "bottom", "margin": "5%"}


def check(frames: Sequence[Any], result: Any) -> None:
    """White letters and a black outline are in the bottom quarter, and all above it is untouched."""
    before, after = crossframe.to_numpy(frames[-1]), crossframe.to_numpy(result)
    changed = (before != after).any(axis=2)
    assert not changed[: 3 * HD[1] // 4].any()
    for level in (0, 255):
        assert np.sum((after[changed][:, :3] == level).all(axis=1)) > 5000


def subtitles(path: Path, seconds: int) -> dict[str, Any]:
    """With a new cue every so many seconds."""
    cues = (
        f"{at // 60}:{at % 60},000 --> {(at + seconds) // 60}:{(at + seconds) % 60},000" for at in range(0, 99, seconds)
    )
    path.write_text("".join(f"{times}\n{WORDS} {number}\n\n" for number, times in enumerate(cues)), encoding="utf-8")
    return {"type": "subtitles", "file": str(path)}


def run() -> list[Row]:
    with crossframe.Machine() as machine:
        if not machine.cuda:
            raise Unavailable(machine.cuda_refusal.cause)
    after = AfterShader(HD, FRAMES)
    title = {**TITLE, "outline": 4, "shadow": 4, "shadow_blur": 4, "box": True}
    fading = {**title, "opacity": {"keyframes": {0: 1, 60: 0}}}
    with tempfile.TemporaryDirectory() as folder:
        nodes = title, subtitles(Path(folder, "one.srt"), 99), fading, subtitles(Path(folder, "many.srt"), 1)
        text, cue, faded, cues = (after.added(node, check=check) for node in nodes)
    return [
        Row("1080p: `text` in two lines, with outline, shadow and box", "the target", text, TARGET, at_least=1),
        Row("1080p: `subtitles`, while a cue stays", "the target", cue, TARGET, at_least=1),
        Row("1080p: that `text`, fading", "steady", faded, text),
        Row("1080p: `subtitles`, with a new cue every 30 frames", "one cue", cues, cue),
    ]
