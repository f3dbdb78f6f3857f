"""One image, or a list of them, as a clip."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...errors import CrossframeWarning
from ...formats import Image, format_for
from ..files import require_size, unreadable
from ..fit import Fit, FitMode, Placing, WantedSize, chosen, fitted, middle, place, resize
from ..pixels import Orientation, Pixels, recode
from ..surveys import once_for_all_parts
from ..times import Times
from .image_file import ImageFile
from .images import open_image, read_image
from .svg_file import Drawing, is_svg

_HDR = "rec2100-pq", "rec2100-hlg"


class _Shape(NamedTuple):
    """All that is kept of each file. A colour profile for each of a million files would fill the memory."""

    size: tuple[int, int]
    aspect: Fraction | int
    orientation: Orientation
    is_recoded: bool

    @classmethod
    def of(cls, file: ImageFile, first: Image) -> _Shape:
        image = file.image
        aspect = image.tags.get("pixel_aspect", file.rounding)
        return cls(image.size, aspect, file.orientation, _meaning(image) != _meaning(first))


def _meaning(image: Image) -> tuple[object, ...]:
    return image.colorspace, image.primaries, image.curve


class Headers(NamedTuple):
    image: Image
    """The first file's, in a format that holds the deepest."""
    shapes: list[_Shape]

    @classmethod
    def of(cls, file: ImageFile) -> Headers:
        return cls(file.image, [_Shape.of(file, file.image)])


@once_for_all_parts
def _read_headers(files: Sequence[Path], layer: str | None, fit: FitMode | None) -> Headers:
    """Where the files are several, an empty `exif` tag says that some have EXIF, each its own."""
    said: set[str] = set()

    def say(path: Path, remark: str) -> None:
        if remark not in said:
            said.add(remark)
            warnings.warn(f"{path} {remark}", CrossframeWarning, stacklevel=1)

    def header(path: Path) -> ImageFile:
        with open_image(path, layer) as file:
            for remark in file.remarks:
                say(path, remark)
            return file

    first, shapes = Headers.of(header(files[0]))
    tags, formats = dict(first.tags), {first.format}
    for path in files[1:]:
        other = (file := header(path)).image
        if other.size != first.size and not fit:
            cause = f"it is {other.width}x{other.height}, but {files[0].name} is {first.width}x{first.height}"
            raise unreadable(path, cause, "Set `fit:` to contain, cover or stretch to bring them to one size.")
        if other.colorspace in _HDR and first.colorspace == "srgb":
            fix = "Read it with a node of its own, and `tonemap` it."
            say(path, f"is HDR, but {files[0].name} is not, so its highlights are clipped. {fix}")
        formats.add(other.format)
        shapes.append(_Shape.of(file, first))
        tags["alpha"] |= other.tags["alpha"]
        if "exif" in tags or "exif" in other.tags:
            tags["exif"] = b""
        if other.tags.get("icc") != tags.get("icc"):
            tags.pop("icc", None)
    dtype = np.result_type(*(format.dtype for format in formats))
    format = format_for(dtype, max(format.channels for format in formats))
    return Headers(first.replace(format=format, tags=tags), shapes)


class Stills:
    """Every header is read first, so that a misfit is found early. Each picture is given in the first one's colours."""

    is_sequence = False
    """Named by a pattern or a folder, even if that holds one file. A still, by contrast, has no end."""
    first_number: int | None = None

    def __init__(
        self,
        files: Sequence[Path],
        first_number: int | None = None,
        *,
        layer: str | None = None,
        size: WantedSize = None,
        fit: FitMode | None = None,
    ) -> None:
        self.first_number, self._layer = first_number, layer
        self._begin(files, _read_headers(files, layer, fit), size, fit)

    def _begin(self, files: Sequence[Path], found: Headers, size: WantedSize, fit: FitMode | None) -> None:
        self.files, self._shapes, self._fit = files, found.shapes, fit
        self.times = Times(len(files))
        self._own = found.image
        self.set_size(size)

    def set_size(self, size: WantedSize) -> None:
        """Choose another size, before the first frame is read."""
        shaped = self._own.replace(tags={**self._own.tags, "pixel_aspect": self._shapes[0].aspect})
        self.image = fitted(self._own, chosen(size, shaped), self._fit)
        require_size(self.files[0], *self.image.size, fix="Give the node a smaller `size`, such as `1080x`.")

    def file_number(self, index: int) -> int:
        """Which of `files` holds a frame."""
        return index

    def _load(self, index: int) -> tuple[Pixels, Image]:
        return read_image(self.files[index], self._layer)

    def read(self, index: int, target: Pixels, is_data: bool = False) -> None:
        """Fill `target`, which may have any format. Safe from several threads.

        Data is neither converted to the first file's colours nor weighted by alpha.
        """
        (array, image), want = self._scaled(index, is_data), self.image
        if not is_data and (_meaning(image), image.premultiplied) != (_meaning(want), want.premultiplied):
            array = recode(array, image, want)
        place(target, array, want.tags["alpha"])

    def _scaled(self, index: int, is_data: bool) -> tuple[Pixels, Image]:
        if is_svg(path := self.files[self.file_number(index)]):
            drawing = Drawing(path)
            return drawing.draw(self.geometry(index)[2].scaled, crops=self._fit == "cover"), drawing.image
        array, image = self._load(index)
        fit, meant = Fit.of(image, self.image.size, self._fit), image.replace(colorspace="data") if is_data else image
        return resize(middle(array, fit.crop), meant, fit.scaled), image

    def sizes(self) -> set[tuple[int, int]]:
        """The files' upright sizes."""
        return {shape.size for shape in self._shapes}

    def is_recoded(self, index: int) -> bool:
        """Whether a file's colours are converted to the first one's."""
        return self._shapes[index].is_recoded

    def geometry(self, index: int) -> tuple[tuple[int, int], Orientation, Fit]:
        """A frame's upright size in its file, what makes it upright, and how it is then fitted."""
        size, aspect, orientation, _ = self._shapes[self.file_number(index)]
        return size, orientation, _fit_of(size, aspect, self.image.size, self._fit)

    def placing(self, index: int) -> Placing:
        """Where a file's pixels are in the frame."""
        size, _, fit = self.geometry(index)
        return fit.mapping(size, self.image.size)

    def close(self) -> None:
        """No file stays open."""


@functools.lru_cache(64)
def _fit_of(have: tuple[int, int], aspect: Fraction | int, want: tuple[int, int], mode: FitMode | None) -> Fit:
    return Fit.of(Image(*have, tags={"pixel_aspect": aspect}), want, mode)
