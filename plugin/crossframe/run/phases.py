"""`Phases`: what one turn does. All the GL stages, one hand-over, and all the array stages."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..cuda.device import Device
from ..interop.channel import Channel, Handover
from ..interop.machine import Machine
from ..plan.graph import Stage
from .frames import FrameInFlight
from .observer import Observer
from .steps import Step, run_steps

Work = Callable[[list[FrameInFlight]], None]
"""What a stage does with a window."""


class Phases:
    def __init__(
        self, machine: Machine, stages: Mapping[Stage, Work], channels: Sequence[Channel], observer: Observer
    ) -> None:
        in_order = sorted(stages, key=lambda stage: (-stage.age, stage.part))
        self._gl = [(stage.age, stages[stage]) for stage in in_order if stage.side == "gl"]
        self._arrays = [(stage.age, stages[stage]) for stage in in_order if stage.side == "array"]
        self.uses_arrays = bool(self._arrays)
        self._device = machine.cuda
        to_arrays = Handover(machine, channels).to_arrays
        self._to_arrays = observer.hand_over(to_arrays) if channels else to_arrays

    def run(self, windows: Sequence[list[FrameInFlight]]) -> None:
        """`windows` go by age."""
        for age, work in self._gl:
            work(windows[age])
        if any(windows[age] for age, _ in self._arrays):
            with self._to_arrays(), _torch_on_our_stream(self._device):
                for age, work in self._arrays:
                    work(windows[age])


def work_of(stage: Stage, steps: Sequence[Step]) -> Work:
    if stage.by_window:
        return lambda window: run_steps(steps, [window] if window else ())
    return functools.partial(run_steps, steps)


def _torch_on_our_stream(device: Device | None) -> Any:
    """On its default stream, torch takes half as long again to launch a model's kernels after a hand-over."""
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    if device is None or cuda is None or not cuda.is_initialized():
        return contextlib.nullcontext()
    return cuda.stream(cuda.ExternalStream(device.stream.ptr, device.ordinal))
