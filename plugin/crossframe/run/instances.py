"""`Instances`: a run's node objects. They answer the planner, and outlive a plan if the next one fits them."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from ..errors import PipelineError
from ..interop.machine import Machine
from ..node.files import OutputFiles
from ..node.node import Node
from ..plan.allocate import worker_slots
from ..plan.describer import Description, Outline, Question
from ..plan.graph import GraphNode
from ..plan.plan import Plan
from ..spec.nodes import NodeSpec
from .instance import Instance

_AWAKE_AT_FIRST = 8
"""Every node is set up before the first frame, to find its faults. Only so many timelines' nodes then stay so."""


def _root(spec: NodeSpec) -> NodeSpec:
    return _root(spec.parent) if spec.parent else spec


def _member(root: Instance, name: str) -> Instance:
    return next(each for each in root.family() if each.spec.name == name)


class Instances:
    """A family is a node of the file with its helpers. `callers` are the nodes that the caller has made, by name."""

    def __init__(self, machine: Machine, callers: Mapping[str, Node[Any]] | None = None) -> None:
        self.callers = callers or {}
        self._machine = machine
        self._running: dict[str, Instance] = {}
        """The families that have been set up, in that order, by the name of the node that is no helper."""
        self._spare: dict[str, Instance] = {}
        """Those that have only been described."""

    def __getitem__(self, name: str) -> Instance:
        return self._running.get(name) or _member(self._running[name.partition(".")[0]], name)

    def everyone(self) -> Iterable[Instance]:
        """Every instance that has been described, whether it runs or not."""
        roots = {**self._spare, **self._running}.values()
        return (each for root in roots for each in root.family() if each.description)

    def have_run(self) -> set[str]:
        """The names of those that have had a frame."""
        return {each.spec.name for root in self._running.values() for each in root.family() if each.has_run}

    def _kept(self, spec: NodeSpec) -> Instance | None:
        root = self._running.get(_root(spec).name)
        if root and root.serves(_root(spec)) and (root.spec.name == spec.name or _member(root, spec.name).serves(spec)):
            return _member(root, spec.name)
        return None

    def _fresh(self, spec: NodeSpec) -> Instance:
        top = _root(spec)
        root = self._spare.get(top.name)
        if root is None or not root.serves(top):
            root = self._spare[top.name] = Instance(top, self._machine, self.callers.get(top.name))
        elif root.spec is not top:
            root.adopt(top)
        return _member(root, spec.name)

    def outline(self, spec: NodeSpec) -> Outline:
        return (self._kept(spec) or self._fresh(spec)).outline(spec)

    def describe(self, spec: NodeSpec, question: Question) -> Description:
        instance = self._kept(spec)
        if instance is None or not instance.answers(question):
            instance = self._fresh(spec)
        if instance.description and instance.answers(question):
            return instance.description
        return instance.describe(question)

    def keepable(self, plan: Plan, renew: Collection[str]) -> set[str]:
        """The running families that can go on under this plan. Nodes named in `renew` cannot, once they have run."""
        verdicts: dict[str, bool] = {}
        for node in plan.graph:
            if node.has_instance:
                assert node.question
                instance, root = self._kept(node.spec), _root(node.spec).name
                verdicts[root] = verdicts.get(root, True) and bool(
                    instance
                    and instance.answers(node.question)
                    and not (node.name in renew and instance.has_run)
                    and (not instance.is_set_up or instance.fits(_facts(plan, node, instance), _placement(plan, node)))
                )
        return {root for root, verdict in verdicts.items() if verdict}

    def set_up(self, plan: Plan, files: OutputFiles, keep: Collection[str]) -> None:
        """Set up what the plan lacks, and close all families but those to `keep`.

        Those are closed last, and stay if this raises, unless they may hold something that their successors need.
        """
        self._close([name for name, root in self._running.items() if name not in keep and root.may_hold_a_device])
        before = dict(self._running)
        self._running = {name: root for name, root in before.items() if name in keep}
        try:
            for node in plan.dropped:
                if plan.writing and node.traits.side == "gl":  # a shader that does not compile is an error anywhere
                    self._try(plan, node, files)
            for number, (top, nodes) in enumerate(_by_timeline(plan).items()):
                new = [node for node in nodes if _root(node.spec).name not in keep]
                self._set_up(plan, files, new, but_sources=bool(top))
                if number > _AWAKE_AT_FIRST:
                    self.rest(node for node in new if node.has_instance and self[node.name].is_set_up)
        except BaseException:
            self._close([name for name in self._running if name not in keep])
            self._running = before
            raise
        _close_families([root for name, root in before.items() if name not in keep])
        for top, nodes in _by_timeline(plan).items():
            self._set_up(plan, files, [it for it in nodes if _root(it.spec).name in keep], but_sources=bool(top))

    def wake(self, plan: Plan, files: OutputFiles, nodes: Sequence[GraphNode]) -> None:
        """Set up those that are not, and make anew those that `rest` has closed."""
        asleep = [
            node for node in nodes if node.has_instance and (self[node.name].closed or not self[node.name].is_set_up)
        ]
        closed = {name: self._running[name] for node in asleep if self[name := _root(node.spec).name].closed}
        self._running = {name: root for name, root in self._running.items() if name not in closed}
        try:
            self._set_up(plan, files, asleep)
        except BaseException:
            self._running = closed | self._running
            self.rest(asleep)
            raise

    def rest(self, nodes: Iterable[GraphNode]) -> None:
        """Close these nodes' families. They can still be asked what they have read, but let go of their memory."""
        names = dict.fromkeys(_root(node.spec).name for node in nodes if node.has_instance)
        _close_families(roots := [self._running[name] for name in names])
        for instance in (instance for root in roots for instance in root.family()):
            instance.node, instance.worker = Node(instance.spec.params), None

    def has_all_of(self, plan: Plan) -> bool:
        return all(_root(node.spec).name in self._running for node in plan.nodes if node.has_instance)

    def _described(self, plan: Plan, node: GraphNode) -> Instance:
        """An instance that has not been set up, with its helpers, all described as the plan has them."""
        self._fresh(node.spec)
        root = self._spare[_root(node.spec).name]
        for instance in reversed(list(root.family())):
            planned = plan.whole[instance.spec.own_name]
            assert planned.question
            if instance.answers(planned.question):
                continue
            if instance.describe(planned.question).outputs != planned.description.outputs:
                with planned.spec.blame():
                    raise PipelineError("its files have changed since the plan was made", fix="Plan again.")
        return _member(root, node.name)

    def _set_up(self, plan: Plan, files: OutputFiles, nodes: Iterable[GraphNode], but_sources: bool = False) -> None:
        for node in (node for node in nodes if node.has_instance):
            root = _root(node.spec)
            if root.name not in self._running:
                self._described(plan, node)
                self._running[root.name] = self._spare.pop(root.name)
            self._running[root.name].adopt(root)
            instance = self[node.name]
            facts = {**_facts(plan, node, instance), "files": files}
            if instance.is_set_up:
                instance.tell(facts)
                instance.node.params = instance.spec.params
            elif not (but_sources and node.traits.source and not node.links and node.side != "gl"):
                instance.set_up(facts, _placement(plan, node), on_gl=node.memory == "gl")

    def _try(self, plan: Plan, node: GraphNode, files: OutputFiles) -> None:
        instance = self._described(plan, node)
        del self._spare[_root(node.spec).name]
        with self._machine.current(), ExitStack() as stack:
            stack.callback(instance.close)
            instance.set_up({**_facts(plan, node, instance), "files": files}, None, on_gl=True)

    def _close(self, names: Iterable[str]) -> None:
        _close_families([self._running.pop(name) for name in list(names)])

    def close(self) -> None:
        spare, self._spare = self._spare, {}
        try:
            self._close(self._running)
        finally:
            _close_families(spare.values())


def _close_families(roots: Iterable[Instance]) -> None:
    """Close the latest first, and all of them even if one raises."""
    with ExitStack() as stack:
        for root in roots:
            for instance in reversed(list(root.family())):
                stack.callback(instance.close)


def _by_timeline(plan: Plan) -> dict[int, list[GraphNode]]:
    """The nodes that run, by the `top` of their clock, from clock 0 on."""
    found: dict[int, list[GraphNode]] = {clock.top: [] for clock in plan.clocks}
    for node in plan.nodes:
        found[plan.clocks[node.clock].top].append(node)
    return found


def _facts(plan: Plan, node: GraphNode, instance: Instance) -> dict[str, Any]:
    graph, on = plan.graph, plan.clocks[node.clock]
    sole = [False] * len(node.question.inputs if node.question else ())
    for position, port in zip(node.positions, node.inputs, strict=False):
        maker = graph[port.node]
        sole[position] = (
            len(graph.readers(port)) == 1 and maker.is_constant <= node.is_constant and maker.clock == node.clock
        )
    timeline, planned, own = on.timeline, node.traits.source, instance.node.source
    if own and own is not planned and node.name in timeline.sources:  # the plan has the source of an earlier instance
        clock = own if timeline.clock is planned else timeline.clock
        timeline = dataclasses.replace(timeline, clock=clock, sources={**timeline.sources, node.name: own})
    return {
        "timeline": timeline,
        "frames": plan.frames_of(on),
        "backwards": on.backwards,
        "writing": plan.writing and node.name in plan.graph,
        "outputs_read": [bool(plan.graph.readers(port)) for port in node.outputs],
        "sole_reader": sole,
    }


def _placement(plan: Plan, node: GraphNode) -> object:
    if plan.live and node.executor == "worker" and node.inputs:  # a writer's slots hold frames that it has yet to write
        return "live"
    if node.executor == "worker" and node.traits.stream:  # its ring holds frames that cannot be read again
        return worker_slots(node, plan.window, plan.ages)
    return node.memory, node.executor, plan.settings.seed
