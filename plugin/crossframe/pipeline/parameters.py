"""Telling a change of numbers, which running nodes can take, from an edit that needs a new plan."""

from __future__ import annotations

import functools

from ..node.effect import PixelEffect
from ..run.instance import Instance
from ..run.run import Run
from ..spec.changes import kind_of_change
from ..spec.driven import LinkTypes
from ..spec.nodes import NodeSpec, read_node
from ..spec.subgraphs import Flat
from ..values import same


def new_numbers(run: Run, before: Flat, after: Flat) -> list[NodeSpec] | None:
    """The running nodes' new specs, or None if more than their numbers differ. `after` is an override of `before`."""
    if list(before.entries) != list(after.entries) or not same(_outside_nodes(before), _outside_nodes(after)):
        return None
    specs, types = [], _driving_types(run)
    same_variables = functools.cache(lambda one, other: same(one.variables, other.variables))  # once for each file
    for name, entry in after.entries.items():
        earlier = before.entries[name]
        if entry.values is earlier.values and same_variables(entry.names, earlier.names):
            continue
        extent = run.plan.whole[name].spec.folder.extent
        spec = read_node(entry, types, extent)
        if not (entry.names.variables and spec.means_the_same(read_node(earlier, types, extent))):
            specs.append(spec)
            if name not in run.plan.graph or (spec.is_measured and not extent) or not _can_take(run, spec):
                return None
    return specs


def _outside_nodes(flat: Flat) -> object:
    return {**flat.document.data, "nodes": None}, [wiring.link for wiring in flat.wirings]


def _driving_types(run: Run) -> LinkTypes:
    return {link: kind for node in run.plan.whole for link, kind in node.spec.drivers.items() if kind}


def _can_take(run: Run, spec: NodeSpec) -> bool:
    """Whether the running node can take this spec's numbers as it would take animated ones.

    A new key may be misspelt, and an effect's colour may change its format. A trial node's `describe` tells both.
    """
    running, planned = run.instances[spec.name], run.plan.graph[spec.name]
    if "curves" in running.ctx._record.asked:  # its description follows from its numbers
        return False
    change = "other" if spec.curves and planned.traits.batch else kind_of_change(running.spec, spec)
    reads_data = any(path.suffix != ".py" for path in planned.description.files_read)  # too slow to read again
    if change == "numbers" and (reads_data or not issubclass(spec.kind, PixelEffect)):
        return True
    if change == "other":
        return False
    assert planned.question
    trial = Instance(spec, run.machine).describe(planned.question)
    return same((trial.outputs, trial.traits), (planned.description.outputs, planned.traits))
