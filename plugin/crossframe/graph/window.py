"""Sizing the window from memory."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from ..errors import MachineError
from ..interop.machine import Machine
from .graph import Value, Vertex
from .stages import Stage, private_windows, shared_windows

_GPU_WINDOW = 64
"""A round trip costs about 315 microseconds, so past this there is little to gain."""
_HOST_WINDOW = 8
"""Where frames pass through host memory, that costs more than the round trip."""
_BOUNCE_WINDOW = 32
_CPU_WINDOW = 2
_HOST_BUDGET = 1 << 30
_LARGEST_BUFFER = (1 << 31) - (4 << 20)
"""Offsets into a GL buffer are not safe past 2 GiB."""


def host_slots(vertex: Vertex, window: int) -> int:
    """The length of a host node's ring: what is in flight, and one more window for its thread to work on."""
    return max(window * (2 if vertex.inputs else vertex.level // 2 + 2), window + vertex.node.threads)


def free_host_memory() -> int:
    meminfo = Path("/proc/meminfo")
    if meminfo.exists():
        return int(meminfo.read_text(encoding="ascii").partition("MemAvailable:")[2].split()[0]) * 1024
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else 8 * _HOST_BUDGET


def choose_window(
    stages: Sequence[Stage], machine: Machine, asked: int | None, frames: int | None, *, bounces: bool
) -> int:
    """`asked`, or the largest useful window within a quarter of the free memory. Refuses one that cannot fit."""
    vertices = [vertex for stage in stages for vertex in stage.vertices]
    values = [value for vertex in vertices for value in vertex.outputs.values()]
    shared = [shared_windows(value) * value.image.nbytes for value in values]
    each = sum(shared) + sum(private_windows(value) * value.image.nbytes for value in values)
    fixed = max(map(_peak_bytes, stages))
    hosts = [
        (
            vertex,
            vertex.node.wire.nbytes
            if vertex.node.wire
            else sum(image.nbytes for image in (*vertex.ctx.inputs, *vertex.ctx.outputs)),
        )
        for vertex in vertices
        if vertex.node.side == "host"
    ]
    free = machine.cuda.free_memory() if machine.cuda else free_host_memory()

    def host_bytes(window: int) -> int:
        return sum(host_slots(vertex, window) * nbytes for vertex, nbytes in hosts) + bounces * window * sum(shared)

    def need(window: int) -> int:
        return fixed + window * each + host_bytes(window)

    def addressable(window: int) -> bool:
        return window == 1 or window * max(shared, default=0) <= _LARGEST_BUFFER

    most = _CPU_WINDOW if not machine.cuda else _HOST_WINDOW if hosts else _BOUNCE_WINDOW if bounces else _GPU_WINDOW
    window = min(asked or most, frames or asked or most)
    while not addressable(window) or (
        not asked and window > 1 and (need(window) > free / 4 or host_bytes(window) > _HOST_BUDGET)
    ):
        window -= 1
    if need(window) > free:
        raise MachineError(
            f"with a window of {window} the graph needs {need(window) / 2**30:.1f} GiB, "
            f"and {free / 2**30:.1f} GiB are free on {machine.name}",
            fix="Use a smaller window."
            if need(1) <= free
            else "Use smaller frames, a smaller format or fewer branches.",
        )
    return window


def _peak_bytes(stage: Stage) -> int:
    """The most that single frames take at one time within a stage."""
    last_use = {value: vertex for vertex in stage.vertices for value in (*vertex.inputs, *vertex.outputs.values())}
    live: set[Value] = set()
    now = peak = 0
    for vertex in stage.vertices:
        used = {*vertex.inputs, *vertex.outputs.values()}
        now += sum(value.image.nbytes for value in used - live)
        live |= used
        peak = max(peak, now)
        now -= sum(value.image.nbytes for value in used if last_use[value] is vertex)
    return peak
