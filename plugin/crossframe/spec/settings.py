"""The top of a pipeline file."""

from __future__ import annotations

from typing import Any, Literal

from pydantic import Field

from ..formats import FormatName
from ..interop.routes import ROUTES
from ..limits import MAX_NODES, MAX_WINDOW
from ..node.params import Colorspace, Params, Rate, Size
from .document import Document


class Settings(Params):
    """The top of a pipeline file."""

    nodes: dict[str, dict[str, Any]] = Field(min_length=1, max_length=MAX_NODES)
    size: Size | None = None
    """For nodes with no input. By default the size of the first source file, or else 1280x720."""
    fps: Rate | None = None
    """By default that of the video sources, or else 30."""
    frames: int | None = Field(None, ge=1, le=2**31)
    """By default the length of the shortest source, or else 1."""
    format: FormatName = "rgba8"
    colorspace: Colorspace = "srgb"
    seed: int = 0
    route: Literal["auto", *ROUTES] = "auto"  # type: ignore[valid-type]
    window: int | None = Field(None, ge=1, le=MAX_WINDOW)
    """Frames for each hand-over between GL and arrays. By default sized from free memory."""
    fuse: bool | Literal["auto"] = "auto"
    """Run a chain of per-pixel nodes as one pass if that gives the same bytes. `auto`: in long runs on a GPU."""
    tests: dict[str, Any] | None = None


def read_settings(document: Document) -> Settings:
    """Keys that start with `x-` are the user's own, as a place for anchors. An empty key counts as absent."""
    values = {key: value for key, value in document.data.items() if value is not None and not str(key).startswith("x-")}
    return document.check(Settings, values)
