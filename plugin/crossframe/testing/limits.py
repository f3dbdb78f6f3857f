"""How far a picture or an array may be from its baseline. The file, the command and the fixture use these names."""

from __future__ import annotations

import math
from typing import Annotated, Any, NamedTuple, Self, TypeVar

from pydantic import Field, PlainValidator, ValidationError, WithJsonSchema, model_validator

from ..errors import UsageError, suggest
from ..node.params import InputFile, Params

OFF = 1.0
"""No difference is larger than full scale, so this level is no limit."""
AREA_SIDE = 3


class Amount(NamedTuple):
    """A plain number, or a percentage."""

    amount: float
    is_percent: bool

    def of(self, pixels: int) -> int:
        return math.floor(pixels * self.amount / 100 + 1e-9) if self.is_percent else int(self.amount)

    def __str__(self) -> str:
        return f"{self.amount:g}{'%' * self.is_percent}"


def _number(text: str) -> float:
    """A decimal or a fraction. Anything else is NaN, which lies in no range."""
    top, slash, bottom = text.partition("/")
    try:
        return float(top) / float(bottom if slash else 1)
    except (ValueError, ZeroDivisionError):
        return math.nan


def _level(value: Any) -> float:
    text = str(value).strip()
    if text == "off":
        return OFF
    level = _number(text[:-1]) / 100 if text.endswith("%") else _number(text)
    # A bare 1 is refused: whoever types it means one step of 255, and would get a test that cannot fail.
    if not 0 <= level < OFF:
        steps = f" For {level:g} steps of an 8-bit image, write {level:g}/255." if 1 <= level < 255 else ""
        raise ValueError(f"expected a part of full scale below 1, such as 2/255, 0.01 or 1%, or off.{steps}")
    return level


def _budget(value: Any) -> Amount:
    text = "100%" if value == "off" else str(value).strip()
    budget = Amount(_number(text.removesuffix("%")), text.endswith("%"))
    if not (0 <= budget.amount <= 100 if budget.is_percent else budget.amount >= 0 and budget.amount.is_integer()):
        raise ValueError("expected a count such as 20, a percentage such as 0.5%, or off")
    return budget


def _array_tolerance(value: Any) -> Amount:
    text = str(value).strip()
    tolerance = Amount(_number(text.removesuffix("%")), text.endswith("%"))
    if not 0 <= tolerance.amount < (100 if tolerance.is_percent else math.inf):
        raise ValueError("expected a difference in the array's own units, such as 0.5, or a percentage below 100%")
    return tolerance


def _array_budget(value: Any) -> Amount:
    if (budget := _budget(value)) == (100, True):
        raise ValueError("that lets every value pass. Give a number such as 20, or a percentage such as 0.5%")
    return budget


def _area(value: Any) -> int:
    count = AREA_SIDE**2 if value == "off" else _number(str(value))
    if count not in range(AREA_SIDE**2 + 1):
        raise ValueError(f"expected a number of pixels from 0 to {AREA_SIDE**2}, or off")
    return int(count)


def _rectangle(value: Any) -> tuple[int, ...]:
    numbers = [_number(str(part)) for part in (value if isinstance(value, list | tuple) else str(value).split(","))]
    if len(numbers) != 4 or not all(n >= 0 and n.is_integer() for n in numbers) or 0 in numbers[2:]:
        raise ValueError("expected a rectangle as x, y, width, height, in pixels from the top left")
    return tuple(map(int, numbers))


_NUMBER_OR_TEXT = WithJsonSchema({"type": ["number", "string"]})
Level = Annotated[float, PlainValidator(_level), _NUMBER_OR_TEXT]
Rectangle = Annotated[tuple[int, ...], PlainValidator(_rectangle), WithJsonSchema({"type": ["array", "string"]})]


class Limits(Params):
    """How far a picture may be from the expected one.

    A pixel's difference is that of its worst channel, as a part of full scale (for floats above 1, of the value).
    """

    tolerance: Level = 2 / 255
    """A pixel that differs by more than this is an outlier. For an array it is in the array's own units."""
    outliers: Annotated[Amount, PlainValidator(_budget), _NUMBER_OR_TEXT] = Amount(0.1, True)
    """How many outliers a frame may have: a number or a percentage."""
    ceiling: Level = 32 / 255
    """No pixel may differ by more than this."""
    area: Annotated[int, PlainValidator(_area), _NUMBER_OR_TEXT] = 4
    """How many outliers any 3x3 area may have."""
    bias: Level = 1.5 / 255
    """How far the mean of any channel may move."""
    flip: Annotated[float, Field(ge=0, lt=1)] | None = None
    """The highest mean FLIP."""
    ssim: Annotated[float, Field(gt=0, le=1)] | None = None
    """The lowest SSIM."""
    psnr: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    """The lowest PSNR, in dB."""
    mask: InputFile | None = None
    """An image of the frame's size: black or transparent pixels are not compared."""
    ignore: tuple[Rectangle, ...] = ()
    """Rectangles that are not compared, each x, y, width, height."""

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        limits = self.settled()
        counted = limits.tolerance < OFF and (limits.outliers != (100, True) or limits.area < AREA_SIDE**2)
        if not counted and limits.ceiling == limits.bias == OFF and self.flip is self.ssim is self.psnr is None:
            raise ValueError("these limits let every picture pass. Keep one of them, or add flip, ssim or psnr")
        return self

    def settled(self, labels: bool = False) -> Self:
        """The limits in force. Unset ones follow a raised tolerance; between labels, any difference is an outlier."""
        unset: dict[str, float] = {}
        if labels:
            unset = {"tolerance": 0, "ceiling": OFF, "bias": OFF}
        elif "tolerance" in self.model_fields_set:
            unset = {"ceiling": max(self.ceiling, self.tolerance), "bias": max(self.bias, self.tolerance)}
        return self.model_copy(update={key: value for key, value in unset.items() if key not in self.model_fields_set})


class ArrayLimits(Params):
    """The limits that apply to an array."""

    tolerance: Annotated[Amount | None, PlainValidator(_array_tolerance)] = None
    """A value that differs by more is an outlier: in the array's own units, or as a percentage of the value."""
    outliers: Annotated[Amount, PlainValidator(_array_budget)] = Amount(0, False)
    """How many outliers a frame may have: a number or a percentage."""


PICTURES_ONLY = Limits.model_fields.keys() - ArrayLimits.model_fields.keys()
L = TypeVar("L", Limits, ArrayLimits)


def only_for_pictures(name: str, prefix: str = "") -> tuple[str, str]:
    """The cause and the fix, for a limit that was set on an array."""
    fix = f"Remove it. An array's limits are `{prefix}tolerance` and `{prefix}outliers`."
    return f"`{prefix}{name}` is for pictures, and means nothing for an array", fix


def is_for_arrays_only(tolerance: Any) -> bool:
    """Whether a tolerance is full scale or more, which no picture may have."""
    return OFF <= _number(str(tolerance)) < math.inf


def parse_limits(values: dict[str, Any], prefix: str = "") -> Limits:
    """Limits from keyword arguments, or from flags with the prefix `--`."""
    return _parse(Limits, values, prefix)


def parse_array_limits(values: dict[str, Any], prefix: str = "") -> ArrayLimits:
    for name in sorted(PICTURES_ONLY & values.keys()):
        cause, fix = only_for_pictures(name, prefix)
        raise UsageError(cause, fix=fix)
    return _parse(ArrayLimits, values, prefix)


def _parse(model: type[L], values: dict[str, Any], prefix: str) -> L:
    for name in values:
        if name not in model.model_fields:
            raise UsageError(f"there is no limit '{name}'", fix=suggest(name, model.model_fields, "limits"))
    try:
        return model(**values)
    except ValidationError as error:
        first = error.errors()[0]
        where = f"{prefix}{first['loc'][0]}: " if first["loc"] else ""
        raise UsageError(where + first["msg"].removeprefix("Value error, ")) from None
