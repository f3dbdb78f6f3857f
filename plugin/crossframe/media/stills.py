"""One image, or a list of them, as a clip."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

import numpy as np

from ..formats import Image, format_for
from .files import unreadable
from .fit import Fit, FitMode, Placing, fitted, middle, place, resize
from .images import probe_with_orientation, read_image
from .pixels import Orientation, Pixels, recode
from .times import Times


class Stills:
    """Every header is read first, so that a misfit is found early and the format holds the deepest file."""

    is_sequence = False
    """Named by a pattern or a folder, even if that holds one file. A still, by contrast, has no end."""

    def __init__(
        self,
        files: Sequence[Path],
        first_number: int | None = None,
        *,
        layer: str | None = None,
        size: tuple[int, int] | None = None,
        fit: FitMode | None = None,
    ) -> None:
        self.files, self.first_number, self._layer, self._fit = files, first_number, layer, fit
        self.times = Times(len(files))
        first, orientation = probe_with_orientation(files[0], layer)
        tags, formats = dict(first.tags), {first.format}
        self._shapes = [_shape_of(first, orientation)]
        for path in files[1:]:
            other, orientation = probe_with_orientation(path, layer)
            if other.size != first.size and not fit:
                cause = f"it is {other.width}x{other.height}, but {files[0].name} is {first.width}x{first.height}"
                raise unreadable(path, cause, "Set `fit:` to contain, cover or stretch to bring them to one size.")
            formats.add(other.format)
            self._shapes.append(_shape_of(other, orientation))
            tags["alpha"] |= other.tags["alpha"]
            if other.tags.get("icc") != tags.get("icc"):
                tags.pop("icc", None)
        dtype = np.result_type(*(format.dtype for format in formats))
        format = format_for(dtype, max(format.channels for format in formats))
        self.image = fitted(first.replace(format=format, tags=tags), size, fit)

    def read(self, index: int, target: Pixels, is_data: bool = False) -> None:
        """Fill `target`, which may have any format. Safe from several threads. Data is not weighted by alpha."""
        array, image = read_image(self.files[index], self._layer)
        if (image.colorspace, image.premultiplied) != (self.image.colorspace, self.image.premultiplied):
            array = recode(array, image, self.image)
        fit = Fit.of(image, self.image.size, self._fit)
        meant = self.image.replace(colorspace="data") if is_data else self.image
        place(target, resize(middle(array, fit.crop), meant, fit.scaled), self.image.tags["alpha"])

    def sizes(self) -> set[tuple[int, int]]:
        """The files' upright sizes."""
        return {size for size, _, _ in self._shapes}

    def geometry(self, index: int) -> tuple[tuple[int, int], Orientation, Fit]:
        """A file's upright size, what makes it upright, and how it is then fitted."""
        size, aspect, orientation = self._shapes[index]
        return size, orientation, _fit_of(size, aspect, self.image.size, self._fit)

    def placing(self, index: int) -> Placing:
        """Where a file's pixels are in the frame."""
        size, _, fit = self.geometry(index)
        return fit.mapping(size, self.image.size)

    def close(self) -> None:
        """No file stays open."""


def _shape_of(image: Image, orientation: Orientation) -> tuple[tuple[int, int], Fraction | int, Orientation]:
    """All that `geometry` needs. A colour profile for each of a million files would fill the memory."""
    return image.size, image.tags.get("pixel_aspect", 1), orientation


@functools.lru_cache(64)
def _fit_of(have: tuple[int, int], aspect: Fraction | int, want: tuple[int, int], mode: FitMode | None) -> Fit:
    return Fit.of(Image(*have, tags={"pixel_aspect": aspect}), want, mode)
