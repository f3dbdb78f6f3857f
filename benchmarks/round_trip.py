"""Shader, kernel, shader from YAML, beside the loops that people write by hand."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import crossframe
from _loops import Loops, expected
from harness import HD, UHD, Row, Unavailable, medians

PIPELINE = Path(__file__).with_suffix(".yaml")
SAMPLED = "void mainImage(out vec4 colour, vec2 at) { colour = texture(iChannel0, at / iResolution.xy); }"
TURN = "void mainImage(out vec4 colour, vec2 at) { colour = texelFetch(iChannel0, ivec2(at), 0).gbar; }"


def alternating(count: int) -> dict[str, Any]:
    """Overrides that put more shaders and kernels in the middle."""
    with crossframe.open_pipeline(PIPELINE) as pipeline:
        kernel = pipeline.settings.nodes["invert"]
    overrides: dict[str, Any] = {}
    last = "invert"
    for turn in range(1, count):
        overrides[f"nodes.turn{turn}"] = {"type": "shader", "input": last, "code": TURN}
        last = f"invert{turn}"
        overrides[f"nodes.{last}"] = {**kernel, "input": f"turn{turn}"}
    return {**overrides, "use.input": last}


@contextlib.contextmanager
def from_yaml(
    size: tuple[int, int], frames: int, alternations: int = 1, set: Any = (), **options: Any
) -> Iterator[Callable[[], float]]:
    """A measurement of the pipeline, once every pixel of several windows has been checked."""
    overrides = {"size": size, "frames": frames, **alternating(alternations), **dict(set)}
    with crossframe.open_pipeline(PIPELINE, set=overrides, **options) as pipeline:
        for frame in pipeline.frames("use", frames=range(150), copy=False):
            if (frame.array != expected(pipeline.machine.xp, size, frame.index, alternations)).any():
                raise AssertionError(f"frame {frame.index} is wrong")
        yield lambda: pipeline.render().seconds / frames * 1e6


def measure(
    size: tuple[int, int], pipelines: dict[str, Any], by_hand: dict[str, Callable[[Loops], float]]
) -> dict[str, float]:
    with contextlib.ExitStack() as owner:
        machine = owner.enter_context(crossframe.Machine(route="alias"))
        with machine.current():
            loops = Loops(machine, size)

        def loop(method: Callable[[Loops], float]) -> float:
            with machine.current():
                return method(loops)

        contenders = {name: owner.enter_context(pipeline) for name, pipeline in pipelines.items()}
        return medians(
            contenders | {name: functools.partial(loop, method) for name, method in by_hand.items()}, rounds=3
        )


def run() -> list[Row]:
    with crossframe.Machine() as machine:
        if refusal := machine.refusal("alias"):
            raise Unavailable(refusal.cause)
    common = {"textbook": Loops.textbook, "floor": Loops.floor}
    hd = measure(
        HD,
        {
            "yaml": from_yaml(HD, 4096),
            "sampled": from_yaml(HD, 4096, set={"use.code": SAMPLED}),
            "four": from_yaml(HD, 2048, 4),
            "window 1": from_yaml(HD, 512, window=1),
            "register-buffer": from_yaml(HD, 2048, route="register-buffer"),
            "register-image": from_yaml(HD, 1024, route="register-image"),
            "bounce": from_yaml(HD, 256, route="bounce"),
        },
        {
            **common,
            "textbook four": lambda loops: loops.textbook(4),
            "core": Loops.cuda_core,
            "host": Loops.host_copies,
        },
    )
    uhd = measure(
        UHD, {"yaml": from_yaml(UHD, 2048), "sampled": from_yaml(UHD, 2048, set={"use.code": SAMPLED})}, common
    )
    textbook = "the textbook loop"
    return [
        Row("Round trip, 1080p", textbook, hd["yaml"], hd["textbook"], at_least=7),
        Row("Round trip, 4K", textbook, uhd["yaml"], uhd["textbook"], at_least=4.5),
        Row("Round trip, 1080p", "the floor", hd["yaml"], hd["floor"], at_least=1 / 1.7),
        Row("Round trip, 4K", "the floor", uhd["yaml"], uhd["floor"], at_least=1 / 1.7),
        Row("Round trip, 1080p", "a loop on `cuda.core` buffers", hd["yaml"], hd["core"], at_least=6),
        Row("Four alternations, 1080p", textbook, hd["four"], hd["textbook four"], at_least=9),
        Row("Round trip at window 1, 1080p", textbook, hd["window 1"], hd["textbook"], at_least=1),
        Row("Reading by `texture()`, 1080p", textbook, hd["sampled"], hd["textbook"]),
        Row("Reading by `texture()`, 4K", textbook, uhd["sampled"], uhd["textbook"]),
        Row("By `register-buffer`, 1080p", textbook, hd["register-buffer"], hd["textbook"]),
        Row("By `register-image`, 1080p", textbook, hd["register-image"], hd["textbook"]),
        Row("By `bounce`, 1080p", "plain host copies", hd["bounce"], hd["host"], at_least=15),
    ]
