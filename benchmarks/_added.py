"""The time that nodes add to a pipeline, after a shader that draws a changing picture."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import crossframe
from harness import medians

PICTURE = Path(__file__).with_name("picture.glsl")
Check = Callable[[Sequence[Any], Any], None]
"""Gets the shader's first frames and the result for the last of them, and raises if that is wrong."""


def open_chain(
    size: tuple[int, int], chain: Sequence[Mapping[str, Any]], output: str = "", **settings: Any
) -> crossframe.Pipeline:
    """The shader is `n0`, and each node reads the one before it. `output` names one of the last's, as in ".mean"."""
    nodes = {"n0": {"type": "shader", "file": str(PICTURE)}}
    nodes |= {f"n{at + 1}": {"input": f"n{at}", **node} for at, node in enumerate(chain)}
    nodes["out"] = {"type": "discard", "input": f"n{len(chain)}{output}"}
    return crossframe.open_pipeline({"size": size, "frames": 1 << 20, **settings, "nodes": nodes})


def micros(pipeline: crossframe.Pipeline, frames: int) -> float:
    """A frame's time, host and hand-overs included."""
    return medians({"": lambda: pipeline.render(frames=range(frames)).seconds / frames * 1e6}, rounds=3)[""]


class AfterShader:
    """Measures chains of nodes at one size. `settings` are top-level keys, such as `format`."""

    def __init__(self, size: tuple[int, int], frames: int = 512, **settings: Any) -> None:
        self.size, self._frames, self._settings = size, frames, settings
        with open_chain(size, [], **settings) as pipeline:
            self.alone = micros(pipeline, frames)
            """Microseconds a frame for the shader with nothing after it."""

    def total(self, *chain: Mapping[str, Any], check: Check, checked_frame: int = 0, output: str = "") -> float:
        """Microseconds a frame for the shader and the chain, once `check` has accepted a result."""
        with open_chain(self.size, chain, output, **self._settings) as pipeline:
            frames = list(pipeline.frames("n0", f"n{len(chain)}{output}", frames=range(checked_frame + 1)))
            check([drawn.array for drawn, _ in frames], frames[-1][1].array)
            return micros(pipeline, self._frames)

    def added(self, *chain: Mapping[str, Any], **options: Any) -> float:
        """What the chain adds to the shader's time. The options are those of `total`."""
        return self.total(*chain, **options) - self.alone
