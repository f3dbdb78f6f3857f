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


def chain_file(
    size: tuple[int, int], chain: Sequence[Mapping[str, Any]], output: str = "", **others: Mapping[str, Any]
) -> dict[str, Any]:
    """The shader is `n0`, and each node reads the one before it unless it has `inputs`, which may be among `others`.

    `output` names one of the last node's, as in ".mean".
    """
    nodes = {**others, "n0": {"type": "shader", "file": str(PICTURE)}}
    for at, node in enumerate(chain):
        nodes[f"n{at + 1}"] = node if "inputs" in node else {"input": f"n{at}", **node}
    nodes["out"] = {"type": "discard", "input": f"n{len(chain)}{output}"}
    return {"size": size, "frames": 1 << 20, "nodes": nodes}


def micros(pipeline: crossframe.Pipeline, frames: int) -> float:
    """A frame's time, host and hand-overs included."""
    return medians({"": lambda: pipeline.render(frames=range(frames)).seconds / frames * 1e6}, rounds=3)[""]


class AfterShader:
    """Measures nodes at one size."""

    def __init__(self, size: tuple[int, int], frames: int = 512) -> None:
        self.size, self._frames = size, frames
        with crossframe.open_pipeline(chain_file(size, [])) as pipeline:
            self._alone = micros(pipeline, frames)

    def added(self, node: Mapping[str, Any], *, check: Check, checked_frame: int = 0, output: str = "") -> float:
        """Microseconds a frame that the node adds to the shader's time, once `check` has accepted a result."""
        with crossframe.open_pipeline(chain_file(self.size, [node], output)) as pipeline:
            frames = list(pipeline.frames("n0", f"n1{output}", frames=range(checked_frame + 1)))
            check([drawn.array for drawn, _ in frames], frames[-1][1].array)
            return micros(pipeline, self._frames) - self._alone
