"""`test_pattern`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import Field

from crossframe import Frame, Params, PixelEffect

from .._layout import OF_HEIGHT, Point
from .._values import Colour


class PatternParams(Params):
    pattern: Literal["card", "bars", "checker", "grid", "zone-plate"] = "card"
    """`bars` are the eight 75% colour bars. `card` adds a grey ramp, and the frame's index as 16 binary digits.
    The rings of `zone-plate` are two pixels apart at the ends of the longer side, which shows any aliasing."""
    cell: Annotated[int, Field(ge=1, le=16_384), OF_HEIGHT] = 32
    """The side of a square of `checker` or `grid`, in pixels."""
    colors: tuple[Colour, Colour] = ((0, 0, 0, 1), (1, 1, 1, 1))
    """The two colours of `checker`, `grid` and `zone-plate`: the background, then the marks."""
    offset: Point = (0, 0)
    """Moves the pattern right and down, in pixels. What leaves the frame comes back on the other side."""


class TestPattern(PixelEffect[PatternParams], type="test_pattern"):
    """Generate a test card, colour bars, a checkerboard, a grid or a zone plate.

    Example:
        nodes:
          card:  {type: test_pattern}
          board: {type: test_pattern, pattern: checker, cell: 20%, colors: ["#14213d", "#ffb347"]}
    """

    inputs = (0, 0)

    @property
    def pure(self) -> bool:
        return self.params.pattern != "card"

    def uniforms(self) -> dict[str, Any]:
        (x, y), (width, height) = self.params.offset, self.ctx.outputs[0].size
        if self.params.pattern in ("checker", "grid"):
            width = height = 2 * self.params.cell
        return {"shift": (-x % width, -y % height)}

    def run(self, frame: Frame, inputs: Sequence[Any], output: Any) -> None:
        self.passes[0].set("index", frame.index & 0xFFFF)
        super().run(frame, inputs, output)
