"""Two images, sequences or videos, frame by frame."""

from __future__ import annotations

import contextlib
import itertools
import time
from pathlib import Path

from ..media import iter_frames
from ..media.sequences import find_sequence
from .comparison import METRICS, TITLES, Failure, compare_pictures, show
from .gallery import Gallery
from .limits import Limits
from .pictures import Picture
from .results import FrameResult, Result


def diff(expected: Path, actual: Path, limits: Limits, *, all_metrics: bool, pictures: bool) -> Result:
    """Frames pair up in order. A single pair of images always gets every metric."""
    result, gallery, start = Result(f"{actual} against {expected}", ""), Gallery(limits, pictures), time.perf_counter()
    with contextlib.ExitStack() as stack:
        clips = [iter_frames(path) for path in (expected, actual)]
        for clip in clips:
            stack.callback(clip.close)  # type: ignore[attr-defined]
        pairs = itertools.zip_longest(*clips)
        head = list(itertools.islice(pairs, 2))
        counts = [0, 0]
        files = (find_sequence(actual) or find_sequence(expected) or ([], None))[0]
        for index, pair in enumerate(itertools.chain(head, pairs)):
            counts = [count + (side is not None) for count, side in zip(counts, pair, strict=True)]
            if pair[0] is None or pair[1] is None:
                continue
            want, got = Picture(*pair[0]), Picture(*pair[1])
            if index == 0:
                result.warnings += _mismatched_tags(got, want)
            name = f"{index} ({files[index].name})" if files else str(index)
            frame = FrameResult.of(name, compare_pictures(got, want, limits, all_metrics or len(head) == 1))
            result.frames.append(frame)
            if frame.status == "failed" or len(head) == 1:
                gallery.offer(frame, got, want)
    if counts[0] != counts[1] or not counts[0]:
        message = f"{expected} has {counts[0]} frames, and {actual} has {counts[1]}"
        result.failures.append(Failure("frames", message, counts[1], counts[0]))
    gallery.attach()
    result.notes += _worst_measures(result.frames)
    result.seconds = time.perf_counter() - start
    return result


def _mismatched_tags(actual: Picture, expected: Picture) -> list[str]:
    kinds = [picture.image.colorspace for picture in (expected, actual)]
    if kinds[0] == kinds[1]:
        return []
    return [f"one file is {kinds[0]} and the other {kinds[1]}; their values are compared as stored, with no conversion"]


def _worst_measures(frames: list[FrameResult]) -> list[str]:
    parts = []
    for name in ("ceiling", *METRICS):
        if values := [frame.measures[name] for frame in frames if name in frame.measures]:
            worst = min(values) if name in ("ssim", "psnr") else max(values)
            parts.append(f"{TITLES[name]} {show(name, worst)}")
    over = f"the worst of {len(frames)} frames: " if len(frames) > 1 else ""
    return [over + ", ".join(parts)] if parts else []
