"""The `path` of `read` and `write`: a file's, or an address."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from pydantic import WrapValidator

from crossframe import AnyPath
from crossframe.media import Address


def _place(value: Any, as_path: Callable[[Any], Path]) -> Path | Address:
    """A folder that really has the name `rtsp:` comes first."""
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    try:
        path = as_path(value)
    except ValueError:
        if isinstance(text, str) and (address := Address.parse(text)):
            return address
        raise
    return Address.parse(text if text.endswith("://") else str(path)) or path


def _output(value: Any, as_path: Callable[[Any], Path]) -> Path | Address:
    place = _place(value, as_path)
    if isinstance(place, Path):
        return place
    if place.is_device:
        raise ValueError(f"{place} can only be read")
    if "://" not in getattr(value, "masked", "://"):
        raise ValueError(f"a variable would make the output an address. Write {place.scheme}:// in the file itself")
    if place.kind == "web" and Path(place.file_name).suffix in (".m3u8", ".mp4", ".mkv", ".webm", ".png", ".jpg"):
        raise ValueError("only WHIP is sent to a web address. Write a file, or HLS, into the server's folder")
    return place


Input = Annotated[AnyPath, WrapValidator(_place)]
Output = Annotated[AnyPath, WrapValidator(_output)]
"""Each is an `Address` where it is no `Path`."""
