"""`noise`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import Field

from crossframe import Frame, Params, PixelEffect

from .._layout import OF_HEIGHT, Offset
from .._values import Number, Unit


class NoiseParams(Params):
    kind: Literal["uniform", "gaussian", "perlin"] = "uniform"
    """`uniform` and `gaussian` draw each pixel alone; `perlin` is smooth, like clouds."""
    mean: Number = 0.5
    """The average level of the noise."""
    amount: Number | None = None
    """How far the noise strays from `mean`, by default 0.5. For `gaussian` this is the standard deviation, by default
    0.1."""
    monochrome: bool = True
    """With false, red, green and blue each get their own noise."""
    per_frame: bool | None = None
    """Draw new noise for each frame. By default true, except for `perlin`."""
    scale: Annotated[float, Field(ge=1, le=1e6), OF_HEIGHT] = 64
    """For `perlin`: the size of the largest features, in pixels."""
    octaves: int = Field(4, ge=1, le=12)
    """For `perlin`: how many layers, each with features half as large as the last."""
    roughness: Unit = 0.5
    """For `perlin`: each layer's weight, relative to the last."""
    offset: Offset = (0, 0)
    """For `perlin`: moves the noise right and down, in pixels."""
    phase: Number = 0
    """For `perlin`: animate this key to change the shapes smoothly. A change of 1 gives wholly different shapes."""


class Noise(PixelEffect[NoiseParams], type="noise"):
    """Generate random pixels or smooth clouds.

    The pipeline's `seed` and the node's name decide the noise, which is the same on every driver.

    Example:
        nodes:
          clouds: {type: noise, kind: perlin, scale: 40%, octaves: 5, phase: {expr: time / 4}}
    """

    inputs = (0, 0)

    @property
    def pure(self) -> bool:
        return self.params.kind == "perlin" if self.params.per_frame is None else not self.params.per_frame

    def uniforms(self) -> dict[str, Any]:
        usual = 0.1 if self.params.kind == "gaussian" else 0.5
        return {"amount": usual if self.params.amount is None else self.params.amount}

    def run(self, frame: Frame, inputs: Sequence[Any], output: Any) -> None:
        self.passes[0].set("seed", frame.seed_at(0) if self.pure else frame.seed)
        super().run(frame, inputs, output)
