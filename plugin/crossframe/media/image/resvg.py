"""Drawing SVG with resvg, in a process of its own: masks or patterns that use one another in a ring crash it."""

from __future__ import annotations

import functools
import io
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

from ..files import unreadable, utf8_path
from ..pixels import Pixels
from .oiio import openimageio

DPI, FONT_SIZE = 96.0, 16.0
MAX_SECONDS = 120
_PROGRAM = "import json, sys, resvg_py; sys.stdout.buffer.write(resvg_py.svg_to_bytes(**json.load(sys.stdin)))"


def rasterise(path: Path, document: str, *, has_text: bool) -> Pixels:
    """RGBA with straight alpha, at the document's own size. `path` is for errors."""
    from PIL.PngImagePlugin import PngImageFile

    with PngImageFile(io.BytesIO(_as_png(path, document, has_text))) as picture:
        return np.array(picture)


@functools.lru_cache(8)
def _as_png(path: Path, document: str, has_text: bool) -> bytes:
    """The latest are kept, since a batch puts the same logo on every row."""
    request = {"svg_string": document, "dpi": DPI, "font_size": FONT_SIZE}
    request |= _fonts() if has_text else {"skip_system_fonts": True}
    command, fix = [sys.executable, "-P", "-c", _PROGRAM], "Simplify it, or export it as a PNG."
    try:
        done = subprocess.run(command, input=json.dumps(request).encode(), capture_output=True, timeout=MAX_SECONDS)
    except subprocess.TimeoutExpired:
        raise unreadable(path, f"it takes more than {MAX_SECONDS} s to draw", fix) from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        cause = said or "it crashed, as it does when masks or patterns use one another in a ring"
        raise unreadable(path, f"resvg cannot draw it ({cause})", fix)
    return done.stdout


def _fonts() -> dict[str, Any]:
    """The generic families are OpenImageIO's fonts, which every machine has. Text with no font would be left out."""
    families = dict.fromkeys(("font_family", "sans_serif_family", "cursive_family", "fantasy_family"), "Droid Sans")
    folder = utf8_path(Path(openimageio().__file__).parent / "share" / "fonts")
    return {**families, "serif_family": "Droid Serif", "monospace_family": "Droid Sans Mono", "font_dirs": [folder]}
