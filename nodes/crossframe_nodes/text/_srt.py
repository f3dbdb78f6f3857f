"""SRT and WebVTT."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from crossframe import Location, PipelineError

from ._cues import Cue, Style, read_times
from ._markup import Markup, Script

_MEANT_AS_TIMES = re.compile(r"-?\d+:\d+\S{0,20}\s*(?:-+\s?>|\u2192)|\S{0,20}\s*-->\s*-?\d+:|\d+:\d+:\d+[,.]\d+\W+\d+:")
_ARROW = re.compile(r"([^>]{0,40})-->\s*(\S*)")
_NO_CUE = re.compile(r"(?:WEBVTT|NOTE|STYLE|REGION)(?:\s|$)")


class _Line(NamedTuple):
    number: int
    text: str
    begins_block: bool
    has_times: bool


def read_srt(lines: Sequence[str], file: str, script: Script, *, is_vtt: bool) -> Iterator[Cue]:
    """A cue runs from its times to the next cue's, less that one's number or name."""
    written = list(_written(lines, is_vtt))
    starts = [index for index, line in enumerate(written) if line.has_times]
    example = "00:01:02.500" if is_vtt else "00:01:02,500"
    times, label = None, None
    for start, end in zip([-1, *starts], [*starts, len(written)], strict=True):
        body, where = written[start + 1 : end], Location(file, written[start].number if start >= 0 else 1)
        if start >= 0:
            if not (match := _ARROW.match(written[start].text)):
                raise _no_times(written[start], file, example)
            times = read_times(match[1], match[2], where, example)
            for setting in re.findall(r"\s(line|vertical|region):", written[start].text):
                script.ignored.setdefault(f"the cue setting `{setting}`", where)
        if body and end < len(written) and not (is_vtt and written[end].begins_block):
            label = body.pop().text if _is_label(body[-1], label, is_vtt) else None
        for line, following in zip(body, [*body[1:], None], strict=False):
            if line.begins_block and (is_vtt or not times or re.match(r"\d+$|\d+:\d+:\d", line.text)):
                is_named = following and not following.begins_block and ":" not in line.text
                raise _no_times(following if following and is_named else line, file, example)
        if times:
            yield Markup(script, Style(), where).read_html("\n".join(line.text for line in body)).cue(times)


def _written(lines: Sequence[str], is_vtt: bool) -> Iterator[_Line]:
    """All but blank lines, and WebVTT's header and comments. In WebVTT a cue's text may begin with a line of spaces."""
    begins_block, is_skipped, after_times = True, False, False
    for number, line in enumerate(lines, 1):
        if not (text := line.strip().removeprefix("\ufeff")):
            begins_block = begins_block or not (is_vtt and line and after_times)
            continue
        after_times = bool(_MEANT_AS_TIMES.match(text))
        is_skipped = is_vtt and bool(_NO_CUE.match(text)) if begins_block else is_skipped and not after_times
        if not is_skipped:
            yield _Line(number, text, begins_block, after_times)
        begins_block = False


def _is_label(line: _Line, previous: str | None, is_vtt: bool) -> bool:
    """Whether the line before some times names their cue. With no blank line above, it must be the next number."""
    if line.begins_block:
        return is_vtt or line.text.isdecimal()
    return bool(previous and re.fullmatch(r"\d{1,9}", previous) and line.text == str(int(previous) + 1))


def _no_times(line: _Line, file: str, example: str) -> PipelineError:
    return PipelineError(
        f"expected a cue's times, but found {line.text[:60]!r}",
        where=Location(file, line.number),
        fix=f"Write them as `{example} --> {example.replace('02', '04')}`. The file must be SRT, WebVTT or ASS.",
    )
