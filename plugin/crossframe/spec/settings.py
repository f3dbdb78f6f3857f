"""The top of a pipeline file."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from typing import Annotated, Any, Literal

from pydantic import Field, WrapValidator

from ..formats import FormatName
from ..interop.routes import ROUTES
from ..limits import MAX_NODES, MAX_WINDOW
from ..node.params import AnySize, Colorspace, Params, Rate
from ..node.units import nearest_whole, seconds
from .document import Document
from .variables import fill

_MOST_FRAMES = 2**31


def _frames(value: Any, check: Callable[[Any], int]) -> int | Fraction:
    return time if (time := seconds(value) or 0) > 0 else check(value)


def listed_name(link: str) -> str:
    """The name of a sub-graph's output that stands in a list, where no key names it: the last part of its link."""
    return link.rpartition(".")[2]


class Settings(Params):
    """The top of a pipeline file."""

    nodes: dict[str, dict[str, Any]] = Field(min_length=1, max_length=MAX_NODES)
    size: AnySize | None = None
    """For nodes with no input. By default the size of the first source file, or else 1280x720."""
    fps: Rate | None = None
    """By default that of the video sources, or else 30."""
    frames: Annotated[int, Field(ge=1, le=_MOST_FRAMES), WrapValidator(_frames, int | str)] | None = None
    """A count, or seconds such as `2s`. By default the length of the shortest source, or else 1."""
    live: bool = False
    """Keep real time, and drop late frames. A network stream, a camera or a screen in `read` implies it."""
    format: FormatName = "rgba8"
    colorspace: Colorspace = "srgb"
    seed: int = 0
    route: Literal["auto", *ROUTES] = "auto"  # type: ignore[valid-type]
    window: int | None = Field(None, ge=1, le=MAX_WINDOW)
    """Frames for each hand-over between GL and arrays. By default sized from free memory."""
    fuse: bool | Literal["auto"] = "auto"
    """Run a chain of per-pixel nodes as one pass if that gives the same bytes. `auto`: in long runs on a GPU."""
    tests: dict[str, Any] | None = None
    vars: dict[str, Any] | None = None
    """Variables and their defaults. `${name}` stands for one."""
    output: str | list[str] | dict[str, str] | None = None
    """What the file gives as a sub-graph: one link, or several with their names."""

    @property
    def outputs(self) -> dict[str, str]:
        if isinstance(self.output, list):
            return {listed_name(link): link for link in self.output}
        return {"": self.output} if isinstance(self.output, str) else self.output or {}

    def at_rate(self, fps: Fraction) -> Settings:
        """With `frames` as a count. Until then seconds are a `Fraction`."""
        if not isinstance(self.frames, Fraction):
            return self
        return self.model_copy(update={"frames": min(max(nearest_whole(self.frames * fps), 1), _MOST_FRAMES)})


def check_settings(filled: Document) -> Settings:
    """Keys that start with `x-` are the user's own, as a place for anchors. An empty key counts as absent."""
    values = {key: value for key, value in filled.data.items() if value is not None and not str(key).startswith("x-")}
    return filled.check(Settings, values)


def read_settings(document: Document) -> Settings:
    return check_settings(fill(document)[0])
