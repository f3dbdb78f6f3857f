"""Parameter types and checks that the effect nodes share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import Field, FiniteFloat, PlainValidator, WithJsonSchema

from crossframe import Colour as Colour
from crossframe import Image, NodeContext

LUMA = (0.2126, 0.7152, 0.0722)
"""The weights of red, green and blue in BT.709 and sRGB."""

_LARGEST = 1e9


def _numbers(value: Any, count: int, expected: str) -> tuple[float, ...]:
    """One number stands for `count` equal ones."""
    items = value if isinstance(value, list | tuple) else [value] * count
    try:
        numbers = tuple(float(item) for item in items)
    except (TypeError, ValueError, OverflowError):
        numbers = ()
    if len(numbers) != count or not all(abs(number) <= _LARGEST for number in numbers):
        raise ValueError(f"expected {expected}")
    return numbers


_ONE_OR_MORE = WithJsonSchema({"anyOf": [{"type": "number"}, {"type": "array"}]})
Pair = Annotated[
    tuple[float, ...], PlainValidator(lambda value: _numbers(value, 2, "a number, or [x, y]")), _ONE_OR_MORE
]
Triple = Annotated[
    tuple[float, ...],
    PlainValidator(lambda value: _numbers(value, 3, "a number, or [red, green, blue]")),
    _ONE_OR_MORE,
]
Edge = Literal["clamp", "transparent", "repeat", "mirror"]
Number = Annotated[FiniteFloat, Field(ge=-_LARGEST, le=_LARGEST)]
NonNegative = Annotated[FiniteFloat, Field(ge=0, le=_LARGEST)]
Positive = Annotated[FiniteFloat, Field(gt=0, le=_LARGEST)]
Unit = Annotated[FiniteFloat, Field(ge=0, le=1)]


def has_alpha(image: Image) -> bool:
    """Whether the fourth channel is coverage. In `data` it is a number like the others."""
    return image.format.channels == 4 and image.colorspace != "data"


def is_straight(image: Image) -> bool:
    return has_alpha(image) and not image.premultiplied


def is_hdr(image: Image) -> bool:
    """Whether the values are PQ or HLG."""
    return bool((light := image.colorimetry) and light.is_hdr)


def same_size(ctx: NodeContext, **changes: Any) -> Image:
    """The output of a node that moves no pixel, and makes new values: they are no longer labels."""
    image = ctx.output(**{"exact": False, **changes})
    if image.size != ctx.inputs[0].size:
        raise ctx.error("this node keeps its input's size", "size", fix="Use a `resize` node before or after it.")
    return image


def coloured(ctx: NodeContext, image: Image, *colours: Sequence[float] | None) -> Image:
    """A grey picture becomes RGBA to take a colour that is not grey, unless the node has a `format:`."""
    if ctx.format or image.colorspace == "data" or all(len(set(colour[:3])) == 1 for colour in colours if colour):
        return image
    return image.replace(format=image.format.with_channels(4))


def tagged(image: Image, **tags: Any) -> Image:
    """The image with these tags set, or dropped where they are None. `alpha=True` has a video keep its alpha."""
    return image.replace(tags={name: value for name, value in {**image.tags, **tags}.items() if value is not None})


def centred(inner: tuple[int, int], outer: tuple[int, int]) -> tuple[int, int]:
    """Where the top left corner of `inner` is when it stands in the middle of `outer`."""
    return (outer[0] - inner[0]) // 2, (outer[1] - inner[1]) // 2


def refuse_labels(ctx: NodeContext) -> None:
    if ctx.inputs[0].exact:
        raise ctx.error(
            f"'{ctx.links[0]}' holds labels, such as object ids, which cannot be blended",
            fix="Make a picture of them first: a `shader` or `python` node with `colorspace: srgb`.",
        )


def whole_size(ctx: NodeContext) -> tuple[int, int] | None:
    """The node's `size`, if it does not depend on a source's picture."""
    wide, tall = ctx.size_for(Image(1000, 10)), ctx.size_for(Image(10, 1000))
    return wide if wide == tall else None
