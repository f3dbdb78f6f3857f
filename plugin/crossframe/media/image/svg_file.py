"""An SVG file: its size, and the document that draws it at any other."""

from __future__ import annotations

import gzip
import io
import math
import re
import zlib
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from ...errors import PipelineError
from ...formats import Image
from ..files import failing_as, require_content, require_size, unreadable
from ..pixels import Orientation, Pixels
from .image_file import ImageFile, damaged
from .resvg import DPI, FONT_SIZE, rasterise

MAX_BYTES = 32 << 20
MAX_ELEMENTS = 500_000
MAX_DEPTH = 100
_UNITS = {"": 1, "px": 1, "in": DPI, "cm": DPI / 2.54, "mm": DPI / 25.4, "pt": DPI / 72, "pc": DPI / 6}
_UNITS |= {"em": FONT_SIZE, "ex": FONT_SIZE / 2}
_NUMBER = r"[-+]?(?:\d{1,20}(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,2})?"
_LINKS = ("href", "{http://www.w3.org/1999/xlink}href")
_DRAWING_LINKS = ("image", "feImage", "use")


class Drawing:
    """It is drawn from what the file holds alone: links to other files and to the network are taken out."""

    def __init__(self, path: Path) -> None:
        self._path, self._has_text = path, False
        self._remarks: list[str] = []
        elements = _elements(path)
        self._root = next(elements)
        if _name(self._root) != "svg":
            raise unreadable(path, f"it is no SVG: its outermost element is <{_name(self._root)}>")
        for element in elements:
            self._has_text |= _name(element) == "text"
            self._unlink(element)
        self._size = _natural_size(path, self._root)
        width, height = (max(round(side), 1) for side in self._size)
        self.image = Image(width, height, tags={"alpha": True})

    def _unlink(self, element: Element) -> None:
        for key in _LINKS if _name(element) in _DRAWING_LINKS else ():
            if (link := element.get(key, "").strip()) and not link.startswith(("#", "data:")):
                del element.attrib[key]
                self._remarks = self._remarks or [f"links to {link[:200]!r}, which is left out. Embed it in the file."]

    def as_file(self) -> ImageFile:
        width, height = self._size
        aspect = Fraction(width * self.image.height / (height * self.image.width)).limit_denominator(1_000_000)
        return ImageFile(self.image, lambda: self.draw(self.image.size), Orientation(), tuple(self._remarks), aspect)

    def draw(self, size: tuple[int, int], *, crops: bool = False) -> Pixels:
        """Stretched to `size`, or with `crops` enlarged to cover it. The alpha is straight."""
        require_size(self._path, *size)
        root, (width, height) = self._root, self._size
        view = {key: value for key, value in root.items() if key in ("viewBox", "preserveAspectRatio")}
        inner = Element(root.tag, view, width=str(width), height=str(height), overflow="visible")
        inner.extend(root)
        outer = Element(root.tag, root.attrib, width=str(size[0]), height=str(size[1]), viewBox=f"0 0 {width} {height}")
        outer.set("preserveAspectRatio", "xMidYMid slice" if crops else "none")
        outer.append(inner)
        return rasterise(self._path, ElementTree.tostring(outer, "unicode"), has_text=self._has_text)


def is_svg(path: Path) -> bool:
    return path.suffix.lower() in (".svg", ".svgz")


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _content(path: Path) -> bytes:
    require_content(path)
    with failing_as(PipelineError, path):
        try:
            with (gzip.open if path.suffix.lower() == ".svgz" else open)(path, "rb") as file:
                data = file.read(MAX_BYTES + 1)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise damaged(path, str(error)) from None
    if len(data) > MAX_BYTES:
        raise unreadable(path, f"an SVG may hold at most {MAX_BYTES >> 20} MiB", "Export it as a PNG.")
    return data


def _elements(path: Path) -> Iterator[Element]:
    """Each one as it starts, with its attributes but not yet its children."""
    count = depth = 0
    try:
        for event, element in ElementTree.iterparse(io.BytesIO(_content(path)), ("start", "end")):
            if event == "end":
                depth -= 1
                continue
            count, depth = count + 1, depth + 1
            if count > MAX_ELEMENTS or depth > MAX_DEPTH:
                cause = f"an SVG may have at most {MAX_ELEMENTS} elements, nested at most {MAX_DEPTH} deep"
                raise unreadable(path, cause, "Export it as a PNG.")
            yield element
    except (ElementTree.ParseError, ValueError, LookupError) as error:  # the last two are for its encoding
        raise unreadable(path, f"it is not valid XML ({error})", "Correct it, or export it again.") from None


def _natural_size(path: Path, root: Element) -> tuple[float, float]:
    """In pixels. A side that is missing or relative, as `100%` is, follows from the viewBox."""
    width, height = _pixels(root.get("width", "")), _pixels(root.get("height", ""))
    box = [float(number) for number in re.findall(_NUMBER, root.get("viewBox", ""))]
    if len(box) == 4 and min(box[2:]) > 0:
        scale = width / box[2] if width else height / box[3] if height else 1
        width, height = box[2] * scale if width is None else width, box[3] * scale if height is None else height
    if width is None or height is None:
        fix = 'Give its <svg> element a viewBox, as in viewBox="0 0 100 100".'
        raise unreadable(path, "it has neither a viewBox nor a width and a height", fix)
    if min(width, height) <= 0 or max(abs(math.log10(side)) for side in (width, height, width / height)) > 6:
        raise unreadable(path, f"its size is {width:g} by {height:g}", "Correct its width and height, or its viewBox.")
    return width, height


def _pixels(length: str) -> float | None:
    match = re.fullmatch(rf"({_NUMBER})([a-z]*)", length.strip().lower())
    return float(match[1]) * _UNITS[match[2]] if match and match[2] in _UNITS else None
