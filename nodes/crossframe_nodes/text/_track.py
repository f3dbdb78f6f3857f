"""A subtitle file, read and checked, and the cues that are up at any time."""

from __future__ import annotations

import bisect
import math
import re
from pathlib import Path

from crossframe import Location, PipelineError

from ._ass import read_ass, resolution
from ._cues import Cue
from ._markup import Script
from ._srt import read_srt

_MOST_BYTES = 8 << 20
_MOST_AT_ONCE = 100
_ASS_HEADING = re.compile(r"^[ \t]*\[(?:Script Info|V4\+? Styles)\]", re.MULTILINE | re.IGNORECASE)


class Track:
    def __init__(self, path: Path, frame: tuple[int, int]) -> None:
        text = _text_of(path)
        width, height = resolution(text)
        script, lines = Script((frame[0] / width, frame[1] / height)), text.split("\n")
        if _ASS_HEADING.search(text) or path.suffix.lower() in (".ass", ".ssa"):
            cues = read_ass(lines, str(path), script)
        else:
            cues = read_srt(lines, str(path), script, is_vtt=text.lstrip().startswith("WEBVTT"))
        self.cues = sorted((cue for cue in cues if cue.spans and cue.start < cue.end), key=lambda cue: cue.start)
        self.ignored = script.ignored
        self._changes, self._up = [-math.inf], list[tuple[Cue, ...]]([()])
        self._sweep()

    def _sweep(self) -> None:
        waiting = self.cues[::-1]
        for time in sorted({time for cue in self.cues for time in (cue.start, cue.end)}):
            up = [cue for cue in self._up[-1] if cue.end > time]
            while waiting and waiting[-1].start == time:
                up.append(waiting.pop())
                if len(up) > _MOST_AT_ONCE:
                    cause = f"more than {_MOST_AT_ONCE} cues are up at once, which is the limit"
                    raise PipelineError(cause, where=up[-1].where, fix="Check the end times of the cues before it.")
            self._changes.append(time / 1000)
            self._up.append(tuple(up))
        self._changes.append(math.inf)

    def at(self, seconds: float) -> tuple[float, float, tuple[Cue, ...]]:
        """Since when and until when the same cues are up, and those cues, the earliest first.

        A frame's time and a cue's are each the float nearest to a fraction, so they are equal where those are.
        """
        index = bisect.bisect_right(self._changes, seconds) - 1
        return self._changes[index], self._changes[index + 1], self._up[index]


def _text_of(path: Path) -> str:
    if (size := path.stat().st_size) > _MOST_BYTES:
        cause = f"the file has {size:,} bytes, and the limit for subtitles is {_MOST_BYTES >> 20} MiB"
        fix = "Name an SRT, WebVTT or ASS file, without embedded fonts or pictures."
        raise PipelineError(cause, where=Location(str(path)), fix=fix)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        where = Location(str(path), error.object.count(b"\n", 0, error.start) + 1)
        raise PipelineError("the file is not UTF-8 text", where=where, fix="Save it again as UTF-8.") from None
