"""ASS, and the older SSA."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from crossframe import Location, PipelineError

from ._cues import Cue, Style, read_times
from ._markup import Markup, Script, ass_alignment, ass_colour, number

T = TypeVar("T")
DEFAULT_RESOLUTION = (384, 288)
_COLUMNS = {
    "style": "name,fontname,fontsize,primarycolour,secondarycolour,outlinecolour,backcolour,bold,italic,underline,"
    "strikeout,scalex,scaley,spacing,angle,borderstyle,outline,shadow,alignment,marginl,marginr,marginv,encoding",
    "dialogue": "layer,start,end,style,name,marginl,marginr,marginv,effect,text",
}
"""For a file with no `Format:` lines."""
_SECTIONS = {"[v4+ styles]": "style", "[v4 styles]": "style", "[events]": "dialogue"}
_MARGINS = ("marginl", "marginr", "marginv")
_PLAIN = {"scalex": 100.0, "scaley": 100.0, "spacing": 0.0, "angle": 0.0}


class _Row:
    """A `Style:` or `Dialogue:` line."""

    def __init__(self, columns: Sequence[str], text: str, where: Location) -> None:
        values, self.where = text.split(",", len(columns) - 1), where
        if len(values) < len(columns):
            cause = f"the line has {len(values)} values, but its `Format:` has {len(columns)}"
            raise PipelineError(cause, where=where, fix=f"Give {', '.join(columns)}.")
        self._values = dict(zip(columns, values, strict=True))

    def text(self, column: str) -> str:
        return self._values.get(column, "").strip()

    def get(self, column: str, read: Callable[[str], T], default: T) -> T:
        try:
            return read(self.text(column)) if self.text(column) else default
        except ValueError:
            cause = f"'{self.text(column)[:40]}' is no valid {column}"
            raise PipelineError(cause, where=self.where, fix="Correct it, or look for a stray comma.") from None

    def margins(self, script: Script) -> tuple[float, float, float]:
        left, right, vertical = (self.get(column, number, 0.0) for column in _MARGINS)
        return left * script.scale[0], right * script.scale[0], vertical * script.scale[1]


def resolution(text: str) -> tuple[float, float]:
    """The size of the frame that the file was written for. A missing side makes it 4:3."""
    found = (re.search(rf"^[ \t]*PlayRes{axis}:[ \t]*(\d{{1,6}})", text, re.MULTILINE | re.IGNORECASE) for axis in "XY")
    width, height = (int(match[1]) if match else 0 for match in found)
    return (width or height * 4 / 3, height or width * 3 / 4) if width or height else DEFAULT_RESOLUTION


def read_ass(lines: Sequence[str], file: str, script: Script) -> Iterator[Cue]:
    columns = {kind: names.split(",") for kind, names in _COLUMNS.items()}
    section = ""
    for line_number, line in enumerate(lines, 1):
        kind, _, rest = line.partition(":")
        kind, where = kind.strip().lower(), Location(file, line_number)
        if kind in _SECTIONS:
            section = kind
        elif kind == "format" and section:
            columns[_SECTIONS[section]] = [name.strip().replace("color", "colour") for name in rest.lower().split(",")]
        elif kind == "style":
            row = _Row(columns[kind], rest, where)
            script.styles[row.text("name")] = _style(row, script, is_ssa=section == "[v4 styles]")
        elif kind == "dialogue":
            yield _cue(_Row(columns[kind], rest, where), script)
        elif kind.startswith("dialogue"):
            raise PipelineError("there is no colon after 'Dialogue'", where=where, fix="Begin with `Dialogue: `.")


def _style(row: _Row, script: Script, *, is_ssa: bool) -> Style:
    for column, plain in _PLAIN.items():
        if row.get(column, number, plain) != plain:
            script.ignored.setdefault(f"a style's {column}", row.where)
    down, back = script.scale[1], row.get("backcolour", ass_colour, None)
    border = row.get("borderstyle", int, 1)
    return Style(
        font=row.text("fontname").removeprefix("@") or None,
        line_height=row.get("fontsize", number, 0.0) * down or None,
        bold=bool(row.get("bold", int, 0)),
        italic=bool(row.get("italic", int, 0)),
        underline=bool(row.get("underline", int, 0)),
        strike=bool(row.get("strikeout", int, 0)),
        color=row.get("primarycolour", ass_colour, None),
        outline=row.get("outline", number, 0.0) * down,
        outline_color=back if is_ssa or border == 4 else row.get("outlinecolour", ass_colour, None),
        shadow=row.get("shadow", number, 0.0) * down,
        shadow_color=back,
        boxed=border in (3, 4),
        alignment=row.get("alignment", lambda text: ass_alignment(text, is_ssa=is_ssa), 2),
        margins=row.margins(script),
    )


def _cue(row: _Row, script: Script) -> Cue:
    times = read_times(row.text("start"), row.text("end"), row.where, "0:01:02.50")
    name = row.text("style").removeprefix("*")
    if name not in script.styles and name not in ("", "Default"):
        script.ignored.setdefault(f"the undefined style '{name[:40]}'", row.where)
    style = script.styles.get(name) or script.styles.get("Default") or Style()
    if any(own := row.margins(script)):
        left, right, vertical = (mine or its for mine, its in zip(own, style.margins or own, strict=True))
        style = style._replace(margins=(left, right, vertical))
    return Markup(script, style, row.where).read_ass(row.text("text")).cue(times, row.get("layer", int, 0))
