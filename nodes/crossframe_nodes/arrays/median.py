"""`median`."""

from __future__ import annotations

import functools
from typing import Annotated

from pydantic import Field

from crossframe import Array, Params, namespace

from .._layout import OF_HEIGHT
from ._base import KernelFilter

_MAX_SORTED_RADIUS = 5
"""The values of a larger square do not fit into a thread's registers."""


class MedianParams(Params):
    radius: Annotated[int, Field(ge=0, le=15), OF_HEIGHT] = 1
    """1 is a square of 3x3 pixels, 2 of 5x5. The cost grows quickly with it."""


class Median(KernelFilter[MedianParams], type="median"):
    """Remove specks and keep edges, with a median filter.

    Each channel becomes the median of a square round the pixel.

    Example:
        nodes:
          card:  {type: test_pattern}
          grain: {type: noise, kind: gaussian, mean: 0, amount: 0.25}
          noisy: {type: composite, inputs: [card, grain], mode: difference}
          clean: {type: median, input: noisy, radius: 2}
    """

    keeps_labels = True

    def apply(self, pixels: Array) -> Array:
        side = 2 * self.params.radius + 1
        size = (side, side, 1)[: pixels.ndim]
        return namespace(pixels, scipy="ndimage").median_filter(pixels, size, mode="nearest") if side > 1 else pixels

    def launch(self, source: Array, target: Array) -> None:
        kernels, macros = self.kernels, _macros(self.params.radius)
        shape = kernels.tiles(32, 4 * int(macros["RUN"])), (32, 4, self.image.format.channels)
        kernels.get("median.cu", "filter", **macros)(*shape, (source, target, *kernels.size))


@functools.cache
def _macros(radius: int) -> dict[str, int | str]:
    side = 2 * radius + 1
    if not 0 < radius <= _MAX_SORTED_RADIUS:
        return {"RADIUS": radius, "RUN": 1}
    networks = {"SORT_ROW": _sorting_network(side), "SORT_COMMON": _sorting_network(side * (side - 1))}
    return {"RADIUS": radius, "RUN": 8 if radius == 1 else 2, **networks}


def _sorting_network(count: int) -> str:
    """Batcher's odd-even merge sort, as code for `median.cu`."""
    pairs = []

    def merge(first: list[int], second: list[int]) -> list[int]:
        """Each list has the places of some values, from the least to the greatest."""
        if not first or not second:
            return first + second
        if len(first) == len(second) == 1:
            pairs.append((first[0], second[0]))
            return first + second
        even, odd = merge(first[::2], second[::2]), merge(first[1::2], second[1::2])
        between = list(zip(odd, even[1:], strict=False))
        pairs.extend(between)
        return [
            even[0],
            *(place for pair in between for place in pair),
            *odd[len(between) :],
            *even[len(between) + 1 :],
        ]

    def sort(places: list[int]) -> list[int]:
        half = len(places) // 2
        return merge(sort(places[:half]), sort(places[half:])) if half else places

    # Variables of their own compile several times as quickly as the elements of an array.
    ranked = sort(list(range(count)))
    reads = "".join(f", v{place} = sorted[{place}]" for place in range(count))
    steps = "".join(f"ORDER(v{low}, v{high}) " for low, high in pairs)
    writes = "".join(f"sorted[{rank}] = v{place}; " for rank, place in enumerate(ranked))
    return f"int least{reads}; {steps}{writes}"
