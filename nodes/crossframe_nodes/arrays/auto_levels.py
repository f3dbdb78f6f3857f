"""`auto_levels`."""

from __future__ import annotations

import numpy as np
from pydantic import Field

from crossframe import Array, Params

from ._base import colour_of
from ._histogram import Histogram
from ._tones import ToneFilter


class AutoLevelsParams(Params):
    clip: float = Field(0.1, ge=0, lt=50)
    """The percentage of values at each end that may turn black or white, so that a few stray ones decide nothing."""
    per_channel: bool = False
    """Stretch red, green and blue each alone, which also removes a colour cast."""


class AutoLevels(ToneFilter[AutoLevelsParams], type="auto_levels"):
    """Stretch each frame's contrast, so that its darkest value is 0 and its brightest 1.

    Floats may have any range, so the node also makes depth or distances visible. Each pixel is weighted by its alpha. A
    frame of one flat level does not change.

    Example:
        nodes:
          haze:  {type: noise, kind: perlin, scale: 40%, amount: 0.15}
          clear: {type: auto_levels, input: haze}
    """

    def launch(self, source: Array, target: Array) -> None:
        self.change_tones("auto_levels.cu", source, target, self.params.per_channel, self.params.clip)

    def apply(self, pixels: Array) -> Array:
        colour = colour_of(pixels)
        for values in np.split(colour, colour.shape[2], axis=2) if self.params.per_channel else [colour]:
            histogram = Histogram(values, pixels, self.image)
            running = histogram.running
            spare = running[-1] * (self.params.clip / 100)
            low = histogram.level((running <= spare).sum())
            span = histogram.level((running < running[-1] - spare).sum()) - low
            values[...] = np.where(span > 0, np.clip((values - low) / np.where(span > 0, span, 1), 0, 1), values)
        return pixels
