"""The HTML report. Its text needs no script; the viewer in `viewer.js` draws the pictures."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from html import escape
from importlib.resources import files
from string import Template

from ..comparison import TITLES, Difference, show
from ..gallery import FRAMES_SHOWN
from ..results import ORDER, FrameResult, Result, Results

MAX_PICTURE_BYTES = 150 << 20
"""In one page, which a browser must still be able to open."""
MAX_ROWS = 200


def to_html(run: Results) -> str:
    results = sorted(run.results, key=lambda result: ORDER.index(result.status))
    shown, room = set(), MAX_PICTURE_BYTES
    for frame in (frame for result in results for frame in result.frames):
        if frame.pictures and (room := room - len(frame.pictures)) >= 0:
            shown.add(id(frame))
    body = [part for result in results for part in _test(result, shown)]
    if run.unused:
        body += ["<h2>Baselines that no test uses</h2>", _list(run.unused, "unused")]
    page, style, script = (
        (files(__package__) / name).read_text(encoding="utf-8") for name in ("page.html", "style.css", "viewer.js")
    )
    return Template(page).substitute(
        summary=run.summary(),
        verdict="failed" if run.exit_code else "passed",
        body="\n".join(body),
        style=style,
        script=script,
    )


def _tag(name: str, text: str, kind: str = "") -> str:
    return f'<{name} class="{kind}">{escape(text)}</{name}>' if kind else f"<{name}>{escape(text)}</{name}>"


def _list(items: Iterable[str], kind: str) -> str:
    rows = "".join(_tag("li", item) for item in items)
    return f'<ul class="{kind}">{rows}</ul>' if rows else ""


def _test(result: Result, shown: set[int]) -> Iterator[str]:
    is_open = result.status not in ("passed", "skipped") or result.warnings
    yield f'<details class="test {result.status}"{" open" if is_open else ""}><summary>'
    yield _tag("span", result.status, "badge") + _tag("span", result.title, "name") + "</summary>"
    if text := result.error or result.skipped:
        yield _tag("pre", text)
    yield _list((f"{failure.check}: {failure.message}" for failure in result.failures), "failures")
    yield _list(result.warnings, "warnings")
    yield _list(result.renderers() + result.notes, "notes")
    if result.accept:
        yield f'<p class="accept">To accept: {_tag("code", result.accept)} <button>Copy</button></p>'
    frames = sorted(result.frames, key=lambda frame: ORDER.index(frame.status))
    detailed = _detailed(frames)
    for frame in detailed:
        yield f'<section class="frame">{_tag("h3", f"Frame {frame.name}")}'
        yield _list(frame.explain().splitlines() if frame.failures else (), f"failures {frame.status}")
        yield from _differences(frame.differences)
        if id(frame) in shown:
            yield f'<script type="application/json">{frame.pictures}</script>'  # numbers and base64 only
        elif frame.pictures:
            yield _tag("p", "The pictures are left out, because the page is full.")
        yield "</section>"
    if any(frame.measures for frame in frames) or len(frames) > len(detailed):
        yield from _table(frames)
    yield "</details>"


def _detailed(frames: list[FrameResult]) -> list[FrameResult]:
    """The frames that get a section: those with pictures, or else the first that differs and the worst few arrays."""
    if pictured := [frame for frame in frames if frame.pictures]:
        return pictured
    first = [frame for frame in frames[:1] if frame.status == "failed" or (frame.failures and frame.differences)]
    rest = [frame for frame in frames[1:] if frame.failures and frame.differences]
    return first + sorted(rest, key=lambda frame: -frame.measures["outliers"])[: FRAMES_SHOWN - 1]


def _differences(differences: list[Difference]) -> Iterator[str]:
    if differences:
        yield '<table class="differences"><caption>The worst differences</caption><tr>'
        yield "".join(_tag("th", text) for text in ("index", "expected", "actual", "difference"))
        for each in differences:
            cells = (str(each.index), each.expected, each.actual, each.amount)
            yield "<tr>" + "".join(_tag("td", text) for text in cells)
        yield "</table>"


def _table(frames: list[FrameResult]) -> Iterator[str]:
    names = [name for name in TITLES if any(name in frame.measures for frame in frames)]
    yield "<table><tr>" + "".join(_tag("th", text) for text in ("frame", "", *map(TITLES.__getitem__, names)))
    for frame in frames[:MAX_ROWS]:
        broken = {failure.check for failure in frame.failures}
        yield "<tr>" + _tag("td", frame.name) + _tag("td", frame.status, frame.status)
        for name in names:
            text = show(name, frame.measures[name]) if name in frame.measures else ""
            yield _tag("td", text, "failed" if name in broken else "")
    yield "</table>"
    if len(frames) > MAX_ROWS:
        yield _tag("p", f"and {len(frames) - MAX_ROWS} more frames")
