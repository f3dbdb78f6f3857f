"""Python functions in the round trip, beside a CUDA kernel; and values that drive a parameter, beside a constant."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import crossframe
from harness import Row, Unavailable, medians
from round_trip import HD, from_yaml

GREY = "void mainImage(out vec4 colour, vec2 at) { colour = vec4(float(16 + iFrame % 64) / 255.0); }"


def invert_pixels(image: Any) -> None:
    image.view("uint32").__ixor__(0xFFFFFFFF)


def invert_bytes(image: Any) -> None:
    image ^= 255


def in_python(function: Callable[..., None], **keys: Any) -> Any:
    node = {"type": "python", "input": "draw", "function": function, "input_format": "rgba8", **keys}
    return from_yaml(HD, 4096, set={"nodes.invert": node})


@contextlib.contextmanager
def exposed(exposure: Any, frames: int = 2048) -> Iterator[Callable[[], float]]:
    """A grey that changes is measured, and has its exposure set. `statistics` runs whatever the exposure is."""
    nodes = {
        "grey": {"type": "shader", "code": GREY, "colorspace": "linear"},
        "stats": {"type": "statistics", "input": "grey"},
        "lit": {"type": "adjust", "input": "grey", "exposure": exposure},
        "out": {"type": "discard", "input": "lit"},
        "measured": {"type": "discard", "input": "stats.mean"},
    }
    with crossframe.open_pipeline({"size": HD, "frames": frames, "nodes": nodes}) as pipeline:
        for frame in pipeline.frames("lit", frames=range(150), copy=False):
            if (frame.array[..., :3] != (2 * (16 + frame.index % 64) if exposure == 1 else 102)).any():
                raise AssertionError(f"frame {frame.index} is wrong")
        yield lambda: pipeline.render().seconds / frames * 1e6


def measure(**pipelines: Any) -> dict[str, float]:
    with contextlib.ExitStack() as owner:
        return medians({name: owner.enter_context(pipeline) for name, pipeline in pipelines.items()}, rounds=3)


def run() -> list[Row]:
    with crossframe.Machine() as machine:
        if refusal := machine.refusal("alias"):
            raise Unavailable(refusal.cause)
    taken = measure(
        kernel=from_yaml(HD, 4096),
        pixels=in_python(invert_pixels),
        batch=in_python(invert_pixels, batch=16),
        bytes=in_python(invert_bytes),
    )
    taken |= measure(driven=exposed({"expr": "log2(0.4 / stats.mean[0])"}), constant=exposed(1))
    kernel = "a CUDA kernel"
    return [
        Row("Round trip, one line of Python in place", kernel, taken["pixels"], taken["kernel"], at_least=38 / 55),
        Row("The same with `batch: 16`", kernel, taken["batch"], taken["kernel"], at_least=38 / 45),
        Row("The same line on single bytes, with no batch", kernel, taken["bytes"], taken["kernel"]),
        Row("A parameter driven by `statistics`", "a constant", taken["driven"], taken["constant"], at_least=1 / 1.2),
    ]
