"""What each array effect adds after a shader, beside its target and beside torch.

torch gets the easier job: three planes that are already on the GPU, with no alpha and no pipeline round them.
"""

from __future__ import annotations

import functools
import importlib.util
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import crossframe
from _added import AfterShader
from harness import SIZES, Row, Unavailable, seconds

FRAMES = {"1080p": 512, "4K": 192}


@dataclass(frozen=True)
class Effect:
    """`expected` and `rival` take the latest frames as a tensor of (frames, 3, height, width) bytes."""

    name: str
    node: dict[str, Any]
    target: float
    """Microseconds at 1080p."""
    expected: Callable[[Any], Any]
    """The right result, from torch's arithmetic."""
    rival: tuple[str, Callable[[Any], Any]] | None
    tolerance: float = 1
    seen: Callable[[Any], Any] = lambda result: result[..., :3].permute(2, 0, 1)
    """The part of our result that `expected` gives."""
    options: dict[str, Any] = field(default_factory=dict)


def effects() -> list[Effect]:
    import _torch_effects as by_torch

    def median(radius: int, target: float) -> Effect:
        work = functools.partial(by_torch.median, radius=radius)
        node = {"type": "median", "radius": radius}
        return Effect(f"`median`, radius {radius}", node, target, work, ("`unfold` and `median`", work), tolerance=0)

    return [
        Effect("`auto_levels`", {"type": "auto_levels"}, 60, by_torch.levels, ("`autocontrast`", by_torch.contrast)),
        Effect("`equalize`", {"type": "equalize"}, 60, by_torch.equalize_luma, ("`equalize`", by_torch.equalize)),
        Effect(
            "`statistics`",
            {"type": "statistics"},
            60,
            lambda frames: by_torch.statistics(frames)[-1] / 255,
            ("`aminmax` and `std_mean`", by_torch.statistics),
            tolerance=1e-5,
            seen=lambda result: result[:3],
            options={"output": ".std"},
        ),
        Effect("`bloom`", {"type": "bloom"}, 200, by_torch.bloom, ("convolution by FFT", by_torch.bloom)),
        median(1, 50),
        median(3, 600),
        Effect(
            "`morphology`, a disk of radius 5",
            {"type": "morphology", "radius": 5},
            100,
            by_torch.dilate_by_disk,
            ("`max_pool2d` along each axis, a square", by_torch.dilate_by_square),
            tolerance=0,
        ),
        Effect(
            "`temporal_average`",
            {"type": "temporal_average"},
            80,
            by_torch.average,
            ("`mean`", by_torch.average),
            options={"checked_frame": 6},
        ),
        Effect(
            "`distance`", {"type": "distance"}, 500, by_torch.distances, None, tolerance=1e-3, seen=by_torch.sampled
        ),
    ]


def torch_micros(work: Callable[[], object]) -> float:
    """The best of three runs, each of as many calls as take about 10 ms. Work that takes longer runs once."""
    import torch

    def each(count: int) -> float:
        torch.cuda.synchronize()
        return seconds(lambda: ([work() is None for _ in range(count)], torch.cuda.synchronize())) / count

    work()
    count = int(0.01 / (once := each(1)))
    return 1e6 * (min(each(count) for _ in range(3)) if count else once)


def effect_rows(after: AfterShader, size: str, effect: Effect) -> Iterator[Row]:
    import torch

    frames: Any = None

    def check(drawn: Sequence[Any], result: Any) -> None:
        nonlocal frames
        frames = torch.stack([torch.from_dlpack(frame)[..., :3].permute(2, 0, 1) for frame in drawn]).contiguous()
        error = (effect.seen(torch.from_dlpack(result)).float() - effect.expected(frames)).abs().max()
        if not error <= effect.tolerance:
            raise AssertionError(f"{effect.name} at {size} is wrong by {error}")

    work, ours = f"{effect.name}, {size}", after.added(effect.node, check=check, **effect.options)
    if size == "1080p":
        yield Row(work, "the target", ours, effect.target, at_least=1)
    if effect.rival:
        name, rival = effect.rival
        yield Row(work, f"torch: {name}", ours, torch_micros(lambda: rival(frames)), at_least=1)
    elif size != "1080p":
        yield Row(work, "four times the target for 1080p", ours, 4 * effect.target)


def rows() -> Iterator[Row]:
    for size, pixels in SIZES.items():
        after = AfterShader(pixels, FRAMES[size])
        for effect in effects():
            yield from effect_rows(after, size, effect)


def run() -> list[Row]:
    with crossframe.Machine() as machine:
        if refusal := machine.refusal("alias"):
            raise Unavailable(refusal.cause)
    if not importlib.util.find_spec("torchvision"):
        raise Unavailable("torchvision is not installed")
    return list(rows())
