"""`Fusion`: which of a plan's per-pixel nodes run as one pass. It is settled once they are set up, by trying."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

from ..gl.fusion import FusedPass, Member
from ..interop.machine import Machine
from ..node.effect import PixelEffect
from ..node.per_pixel import has_loop, is_one_function, reads
from ..plan.clocks import Clock
from ..plan.graph import GraphNode, Port
from ..plan.plan import Plan
from .instances import Instances

_LEAST_FRAMES = 100
_MOST_NODES = 8
"""NVIDIA's compiler needs a second for six nodes in a row, and two minutes for sixteen."""
_MOST_TEXTURES = 16
"""As many as every driver lets one shader read."""
_MOST_COPIES = 9
"""A node's code is compiled once for each call that reads it, and once for each copy of that call.

Compilers merge such copies unless they hold a loop, so a node with a loop may have only one.
"""


class Chain:
    """Nodes in the order in which they would run. Each but the last is read by one of the others, and no more."""

    def __init__(self, nodes: Sequence[GraphNode], instances: Instances) -> None:
        self.names = [node.name for node in nodes]
        self.inputs: list[Port] = [port for node in nodes for port in node.inputs if port.node not in self.names]
        self._instances = instances
        self._members = [self._member(node, instances[node.name].node) for node in nodes]

    def fuse(self, owner: ExitStack) -> str | None:
        """Make the one pass and try it. Gives the reason if it cannot be used."""
        try:
            self.fused = FusedPass(self._members)
            owner.callback(self.fused.close)
            for name in self.names:
                self.on_change(name)()
            return None if self.fused.gives_same_bytes() else "one pass gives other bytes on this driver"
        except Exception as error:  # if a node is at fault it fails again, on its own and under its own name
            return str(getattr(error, "cause", error))

    def _member(self, node: GraphNode, effect: Any) -> Member:
        makers = [self.names.index(port.node) if port.node in self.names else None for port in node.inputs]
        return Member(effect.passes[0], [*makers, *effect._tables.values()])

    def on_change(self, name: str) -> Callable[..., None]:
        """What to call, as if it were a node's `process`, when the node's parameters have changed."""
        position, instance = self.names.index(name), self._instances[name]
        assert isinstance(instance.node, PixelEffect)
        set_own = instance.guarded(instance.node._set_uniforms)

        def set_uniforms(*frame: object) -> None:
            set_own()
            self.fused.follow(position)

        return set_uniforms


class Fusion:
    def __init__(self, plan: Plan, clock: Clock, machine: Machine, instances: Instances, owner: ExitStack) -> None:
        self._graph, self._nodes, self._instances = plan.graph, plan.on_clock[clock.number], instances
        found = [Chain(nodes, instances) for nodes in self._find()] if plan.settings.fuse else []
        self.refusals = {chain: _why_it_saves_nothing(plan, clock, machine) or chain.fuse(owner) for chain in found}
        """Every chain, and why it is not fused, or None."""
        self.of = {name: chain for chain in found if not self.refusals[chain] for name in chain.names}

    def as_run(self, node: GraphNode) -> GraphNode:
        """The node with the links that need storage: the last of a chain has all the chain's, and the others none."""
        chain = self.of.get(node.name)
        if chain is None:
            return node
        is_last = node.name == chain.names[-1]
        return node.replace(inputs=tuple(chain.inputs)) if is_last else node.replace(inputs=(), outputs=())

    @functools.cached_property
    def _effects(self) -> dict[str, Any]:
        plain = (node for node in self._nodes if not (node.heard or self._graph.reads_other_clock(node)))
        running = (node for node in plain if node.memory == "gl" and node.executor == "inline" and node.outputs)
        nodes = {it.name: self._instances[it.name].node for it in running if it.has_instance and not it.is_constant}
        return {name: node for name, node in nodes.items() if is_one_function(node)}

    def _find(self) -> list[list[GraphNode]]:
        chains: list[list[GraphNode]] = []
        taken: set[str] = set()
        for last in reversed(self._nodes):
            if last.name in self._effects and last.name not in taken:
                names = self._ending_in(last)
                taken |= names
                if len(names) > 1:
                    chains.insert(0, [node for node in self._nodes if node.name in names])
        return chains

    def _ending_in(self, last: GraphNode) -> set[str]:
        found, textures = [(last, 1)], self._textures(last)
        for reader, copies in found:
            for port, calls in zip(reader.inputs, reads(self._effects[reader.name]), strict=True):
                maker = self._graph[port.node]
                if calls and len(found) < _MOST_NODES and self._can_join(maker, reader):
                    more, most = self._textures(maker) - 1, 1 if has_loop(self._effects[maker.name]) else _MOST_COPIES
                    if copies * calls <= most and textures + more <= _MOST_TEXTURES:
                        found.append((maker, copies * calls))
                        textures += more
        return {node.name for node, _ in found}

    def _textures(self, node: GraphNode) -> int:
        return len(node.inputs) + len(self._effects[node.name]._tables)

    def _can_join(self, maker: GraphNode, reader: GraphNode) -> bool:
        return (
            maker.name in self._effects
            and maker.stage == reader.stage
            and len(maker.outputs) == len(reader.outputs) == len(self._graph.readers(maker.outputs[0])) == 1
            and maker.outputs[0].type.shape[:2] == reader.outputs[0].type.shape[:2]
        )


def _why_it_saves_nothing(plan: Plan, clock: Clock, machine: Machine) -> str | None:
    if plan.settings.fuse is True:
        return None
    if "llvmpipe" in machine.renderer:
        return "llvmpipe is no faster for it"
    if (frames := plan.frames_of(clock)) is not None and len(frames) + len(plan.schedule.replay) < _LEAST_FRAMES:
        return f"fewer than {_LEAST_FRAMES} frames do not repay the compiling"
    return None
