"""`subtitles`."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, Literal, get_args

from crossframe import Frame, Image, InputFile, Location, NodeContext, Params, PipelineError

from .._layout import Anchor, Offset, shares
from .._warnings import warn
from ._block import Span
from ._captions import Caption
from ._cues import Cue, Style
from ._fallback import has_emoji
from ._fonts import Font, choose_font
from ._keys import LARGEST_FONT, SHARES, WIDEST_EDGE, Edge, FontSize, TextKeys
from ._overlay import EMOJI_COLOUR, Overlay
from ._track import Track

_ANCHORS = {shares(anchor): anchor for anchor in get_args(Anchor)}


class _File(Params):
    file: InputFile
    """The subtitle file: SRT, WebVTT or ASS, in UTF-8 and of at most 8 MiB."""


class SubtitlesParams(TextKeys, _File):
    anchor: Anchor | None = None
    """The corner or side of the frame to align with. By default the file's, or else `bottom`."""
    margin: Offset | None = None  # type: ignore[assignment]
    """The distance from the frame's sides: one length, or [x, y]. Lines wrap within the margin. By default the file's,
    or else 5%."""
    font_size: FontSize | None = None  # type: ignore[assignment]
    """The size of the font, in pixels. By default the file's, or else a twentieth of the frame's shorter side."""
    position: Offset | None = None
    """The point that the text is aligned on, in pixels from the top left."""
    align: Literal["left", "center", "right"] = "center"
    """Which part of each line is at `position`; with no `position` or `anchor`, the side of the frame."""
    valign: Literal["top", "middle", "bottom"] = "middle"
    """Which part of the block is at `position`; with no `position` or `anchor`, the side of the frame."""
    outline: Edge | None = None  # type: ignore[assignment]
    """How far an outline reaches. By default the file's, or else a fourteenth of the font's size if there is no box."""
    shaping: Literal[True] = True
    """Subtitles are always shaped."""


class Subtitles(Overlay[SubtitlesParams], type="subtitles"):
    """Draw the cues of an SRT, WebVTT or ASS subtitle file.

    The node draws over its input, or with no input on a transparent frame. It takes the style keys of `text`, and any
    key that you give overrides the file's styles and tags.

    Example:
        nodes:
          sky:  {type: gradient, colors: ["#1d4e89", "#c9477b"]}
          said: {type: subtitles, input: sky, file: talk.srt, font_size: 10%}

    With talk.srt:
        1
        00:00:00,000 --> 00:00:02,500
        The ferry leaves at six.
    """

    fixed = (*Overlay.fixed, "file")
    _since = _until = 0.0
    _cues: Sequence[Cue] = ()

    def describe(self, ctx: NodeContext) -> Image:
        self.ctx = ctx
        self.font()
        self._track = Track(self.params.file, ctx.output().size)
        spans = [span for cue in self._track.cues for span in cue.spans]
        self._styles = {style: cue.where for cue in reversed(self._track.cues) for _, style in cue.spans}
        colours = [it for style in self._styles for it in (style.color, style.outline_color, style.shadow_color)]
        return self.with_colours([*colours, EMOJI_COLOUR if any(has_emoji(text) for text, _ in spans) else None])

    def build(self, ctx: NodeContext) -> None:
        super().build(ctx)
        if not self._track.cues:
            self._warn(
                "the file has no cue to show", "Check that it is the right file.", Location(str(self.params.file))
            )
        if ignored := self._track.ignored:
            cause = f"these are not applied: {', '.join(list(ignored)[:10])}"
            self._warn(
                cause, "The text is shown without them, and drawings are left out.", next(iter(ignored.values()))
            )
        for name, where in {style.font: where for style, where in self._styles.items()}.items():
            if name and self._takes_files_font and not _installed(name, False, False):
                fix = "Install it, or choose another with `font:` or `style:`."
                self._warn(f"the font '{name}' is not installed, so `sans` stands in", fix, where)

    def _warn(self, cause: str, fix: str, where: Location) -> None:
        warn(PipelineError(cause, fix=fix, where=where, node=self.ctx.name))

    def run(self, frame: Frame, inputs: Sequence[Any], output: Any) -> None:
        if not self._since <= (seconds := frame.seconds) < self._until:
            self._since, self._until, self._cues = self._track.at(seconds)
            self.refresh()
        super().run(frame, inputs, output)

    def update(self) -> None:
        keys = self.painted_keys()
        self.show_captions([self._caption(cue, keys) for cue in sorted(self._cues, key=lambda cue: cue.layer)], "file")

    def _is_given(self, *keys: str) -> bool:
        return any(key in self.params.model_fields_set and getattr(self.params, key) is not None for key in keys)

    @property
    def _takes_files_font(self) -> bool:
        return not self._is_given("font", "style")

    def _span(self, text: str, style: Style) -> Span:
        font = _installed(style.font, style.bold, style.italic) if style.font and self._takes_files_font else None
        font = font or self.font(bold=style.bold, italic=style.italic)
        in_file = style.line_height and style.line_height / font.face.line_height
        size = self.params.font_size or in_file or min(self.ctx.outputs[0].size) / 20
        colour = None if self._is_given("color") else style.color
        return Span(text, font, min(max(size, 1), LARGEST_FONT), colour, style.underline, style.strike)

    def _caption(self, cue: Cue, given: SubtitlesParams) -> Caption:
        spans = tuple(self._span(*span) for span in cue.spans)
        look = self._look(cue.style, spans[0])
        place, shift = self._place(cue.style)
        keys = given.model_copy(update={key: it for key, it in (look | place).items() if not self._is_given(key)})
        if spans[0].color:
            keys = keys.model_copy(update={"color": spans[0].color})
        return Caption(spans, keys, None if "position" in place else cue.layer, shift)

    def _look(self, style: Style, first: Span) -> dict[str, Any]:
        """The keys that a style stands for."""
        edge = min(max(first.size / 14 if style.outline is None else style.outline, 0), WIDEST_EDGE)
        look: dict[str, Any] = {"outline": 0 if style.outline is None and self.params.box else edge}
        if style.boxed and (self.params.box or "box" not in self.params.model_fields_set):
            look = {"outline": 0, "box": style.outline_color or (0, 0, 0, 1), "box_padding": edge}
        elif style.outline_color:
            look["outline_color"] = style.outline_color
        if style.shadow and style.shadow_color:
            look |= {"shadow": (min(max(style.shadow, 0), WIDEST_EDGE),) * 2, "shadow_color": style.shadow_color}
        if style.line_height:
            look["line_spacing"] = first.font.face.line_height
        return look

    def _place(self, style: Style) -> tuple[dict[str, Any], float]:
        """The keys that put a cue in its place, and how far unequal margins then shift it."""
        params, (width, height) = self.params, self.ctx.outputs[0].size
        left, right, vertical = style.margins or (width / 20, width / 20, height / 20)
        row, column = divmod(style.alignment - 1, 3)
        across = SHARES[params.align] if self._is_given("align") else column / 2
        down = SHARES[params.valign] if self._is_given("valign") else 1 - row / 2
        place: dict[str, Any] = {"anchor": _ANCHORS[across, down], "margin": ((left + right) / 2, vertical)}
        pinned = {"margin": (0, 0), "width": max(width - left - right, 1)}
        if params.position:
            return {} if self._is_given("margin") else pinned, 0
        if style.position and not self._is_given("anchor", "valign"):
            return place | pinned | {"position": style.position}, 0
        return place, 0 if self._is_given("margin") else (left - right) / 2


@functools.cache
def _installed(name: str, bold: bool, italic: bool) -> Font | None:
    try:
        return choose_font(name, "sans", bold=bold, italic=italic)
    except PipelineError:
        return None
