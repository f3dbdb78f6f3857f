"""Sizing the window from memory."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from ..errors import MachineError
from ..interop.machine import Machine
from ..limits import MAX_WINDOW
from .allocate import Allocation, worker_slots
from .clocks import Clock
from .graph import Graph, GraphNode, Port, Stage
from .host_memory import free_host_memory

_GPU_WINDOW = 64
"""A round trip costs about 315 microseconds, so past this there is little to gain."""
_HOST_WINDOW = 8
"""Where frames pass through host memory, that costs more than the round trip."""
_BOUNCE_WINDOW = 32
_CPU_WINDOW = 2
_EDIT_WINDOW = 16
"""Each clip of a sequence gets rings of its own, which take time to make."""
_ALIVE = 6
"""About how many of one time map's clocks are alive at once."""
_HOST_BUDGET = 1 << 30
_LARGEST_BUFFER = (1 << 31) - (4 << 20)
"""Offsets into a GL buffer are not safe past 2 GiB."""


def choose_window(
    graph: Graph,
    clocks: Sequence[Clock],
    allocations: Mapping[Port, Allocation],
    machine: Machine,
    asked: int | None,
    frames: int | None,
    *,
    bounces: bool,
) -> int:
    """`asked`, or the largest useful window within a quarter of the free memory. Refuses one that cannot fit."""
    batches = [node.traits.batch for node in graph if node.traits.batch]
    graph = _alive_at_once(graph, clocks)
    allocations = {port: each for port, each in allocations.items() if port.node in graph}
    rings = {port: each for port, each in allocations.items() if not each.is_constant}
    held = max((each.held * port.type.nbytes for port, each in rings.items()), default=0)
    shared = [each.shared_windows * port.type.nbytes for port, each in rings.items()]
    each = sum(shared) + sum(each.private_windows * port.type.nbytes for port, each in rings.items())
    stages: dict[Stage, list[GraphNode]] = {}
    for node in graph:
        stages.setdefault(node.stage, []).append(node)
    fixed, ages = max(map(_peak_bytes, stages.values())), max(node.read_stage for node in graph).age + 1
    fixed += sum(
        port.type.nbytes * (2 * bool(each.shared_windows) + bool(each.private_windows))
        for port, each in allocations.items()
        if each.is_constant
    )
    fixed += sum(each.held * port.type.nbytes for port, each in rings.items())
    hosts = [
        (node, node.traits.packed_bytes or sum(port.type.nbytes for port in (*node.inputs, *node.outputs)))
        for node in graph
        if node.memory == "host"
    ]
    free = machine.cuda.free_memory() if machine.cuda else free_host_memory()

    def host_bytes(window: int) -> int:
        rings = sum(worker_slots(node, window, ages) * nbytes for node, nbytes in hosts)
        return rings + bounces * window * sum(shared)

    def need(window: int) -> int:
        return fixed + window * each + host_bytes(window)

    def addressable(window: int) -> bool:
        return window == 1 or window * max(shared, default=0) + held <= _LARGEST_BUFFER

    copies = any(not node.traits.threads_on_gpu for node, _ in hosts)
    most = _CPU_WINDOW if not machine.cuda else _HOST_WINDOW if copies else _BOUNCE_WINDOW if bounces else _GPU_WINDOW
    most = min(most, _EDIT_WINDOW) if any(len(each.clocks) > 1 for it in clocks for each in it.maps) else most
    unit = math.lcm(*batches) if math.lcm(*batches) <= _GPU_WINDOW else max(batches)  # a short batch is padded

    def is_modest(window: int) -> bool:
        if window == 1 or (window == min(unit, frames or unit) and need(window) <= free / 2):
            return True
        is_whole = window % unit == 0 or window < unit or window == frames
        return is_whole and need(window) <= free / 4 and host_bytes(window) <= _HOST_BUDGET

    window = min(asked or max(most, unit), frames or MAX_WINDOW)
    while not addressable(window) or not (asked or is_modest(window)):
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


def _alive_at_once(graph: Graph, clocks: Sequence[Clock]) -> Graph:
    """The graph with only the largest few of each time map's inputs."""
    sizes = [0] * len(clocks)
    for node in graph:
        for number in (*clocks[node.clock].lineage, node.clock):
            sizes[number] += sum(port.type.nbytes for port in node.outputs)
    by_size = (sorted(each.clocks, key=sizes.__getitem__) for clock in clocks for each in clock.maps)
    asleep = {number for numbers in by_size for number in numbers[:-_ALIVE]}
    return Graph.of(node for node in graph if asleep.isdisjoint((*clocks[node.clock].lineage, node.clock)))


def _peak_bytes(nodes: Sequence[GraphNode]) -> int:
    """The most that single frames take at one time within a stage."""
    last_use = {port: node for node in nodes for port in (*node.inputs, *node.outputs)}
    live: set[Port] = set()
    now = peak = 0
    for node in nodes:
        used = {*node.inputs, *node.outputs}
        now += sum(port.type.nbytes for port in used - live)
        live |= used
        peak = max(peak, now)
        now -= sum(port.type.nbytes for port in used if last_use[port] is node)
    return peak
