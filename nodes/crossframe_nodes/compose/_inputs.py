"""What the nodes that join pictures share."""

from __future__ import annotations

import warnings
from collections.abc import Sequence

from crossframe import CrossframeWarning, Format, Image, NodeContext, format_for

_DEPTHS = ("uint8", "float16", "uint16", "float32")


def common_format(images: Sequence[Image]) -> Format:
    """The smallest format that holds every one of the images."""
    depths = {image.format.dtype.name for image in images}
    depth = "float32" if {"float16", "uint16"} <= depths else max(depths, key=_DEPTHS.index)
    return format_for(depth, max(image.format.channels for image in images))


def warn_of_mixed_colour(ctx: NodeContext, images: Sequence[Image]) -> None:
    spaces = sorted({image.colorspace for image in images} - {"data"})
    if len(spaces) > 1 and ctx.colorspace is None:
        problem = ctx.error(
            f"the inputs are in different colour spaces ({', '.join(spaces)}), and their values are used as they are",
            "inputs",
            fix="Put a `convert` node before one of them, or set `colorspace:` here to accept that.",
        )
        warnings.warn(str(problem), CrossframeWarning, stacklevel=1)
