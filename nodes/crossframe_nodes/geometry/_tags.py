"""What becomes of a picture's pixel aspect and fields when its pixels move."""

from __future__ import annotations

from crossframe import Image, NodeContext

from .._values import tagged

_SWAPPED = {"tt": "bb", "bb": "tt"}


def size_in_own_pixels(ctx: NodeContext) -> None:
    """For a node that keeps the pixels' shape: a `size` such as `360x` then keeps the picture's shape too."""
    ctx.size_for(tagged(ctx.inputs[0], pixel_aspect=None))


def moved(ctx: NodeContext, output: Image, rows_down: float | None) -> Image:
    """The output of a node that keeps the pixels' shape, whatever the frame's, and moves all rows by `rows_down`.

    That is None if the rows are scaled or turned, or if the move varies.
    """
    output = tagged(output, pixel_aspect=ctx.inputs[0].tags.get("pixel_aspect"))
    order = ctx.inputs[0].tags.get("field_order")
    if order not in _SWAPPED:
        return output
    if rows_down is None or rows_down % 1:
        return tagged(output, field_order="lost")
    return tagged(output, field_order=_SWAPPED[order] if rows_down % 2 else order)
