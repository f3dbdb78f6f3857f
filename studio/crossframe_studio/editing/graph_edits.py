"""What can be done to a graph, as changes to its file's text."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from crossframe.errors import PipelineError
from crossframe.limits import MAX_NODES
from crossframe.node.released import count_in_words
from crossframe.spec.common import check_name
from crossframe.spec.expression import OWN_NAMES

from ..catalog import installed
from ..links import Use, entries, inputs_of, names_in, node_of, section, uses_of
from ..messages import Refusal, as_sentence
from .yaml_text import Key, YamlText


def free_name(wanted: str, taken: Collection[str]) -> str:
    stem = wanted.rstrip("0123456789") or "node"
    return next(
        name for name in itertools.chain([wanted], (f"{stem}{n}" for n in itertools.count(2))) if name not in taken
    )


class GraphText(YamlText):
    @property
    def nodes(self) -> dict[str, dict[str, Any]]:
        return entries(self.data)

    def node(self, name: str) -> dict[str, Any]:
        if name not in self.nodes:
            raise Refusal(f"There is no node '{name}' any more.")
        return self.nodes[name]

    def new_name(self, wanted: str) -> str:
        if len(self.nodes) >= MAX_NODES:
            raise Refusal(f"A pipeline may have at most {MAX_NODES} nodes.")
        return free_name(wanted, {*self.nodes, *OWN_NAMES, *section(self.data, "vars")})

    def unset(self, key: Key) -> None:
        """A node's mapping that this leaves empty goes too."""
        self.remove(key)
        if len(key) > 3 and isinstance(key[-2], str) and self.get(*key[:-1]) in ({}, []):
            self.unset(key[:-1])

    def duplicate(self, names: Sequence[str]) -> list[str]:
        """The copies read each other where their originals do."""
        copies: dict[str, str] = {}
        for name in dict.fromkeys(names):
            self.node(name)
            self.copy(("nodes", name), copies.setdefault(name, self.new_name(name)))
        for copy in copies.values():
            for use in inputs_of(self.node(copy)):
                if (source := node_of(use.text, self.nodes)) in copies:
                    self.set(("nodes", copy, *use.key), copies[source] + use.text[len(source) :])
        return list(copies.values())

    def wire(self, link: str, name: str, slot: str | int | None) -> None:
        """`slot` is an input's position or name. None adds one, or replaces that of a node that takes only one."""
        entry, place = self.node(name), ("nodes", name)
        uses, kind = inputs_of(entry), installed(entry)
        most = kind.inputs[1] if kind else None
        named = isinstance(entry.get("inputs"), Mapping)
        if use := _in_slot(uses, 0 if slot is None and most == 1 else slot):
            self.set((*place, *use.key), link)
        elif kind and most is not None and len(uses) >= most:
            raise Refusal(f"`{kind.type_name}` takes {count_in_words(kind.inputs) if most else 'no'} inputs.")
        elif named or isinstance(slot, str):
            self._name_inputs(name)
            labels = section(self.node(name), "inputs")
            label = slot if isinstance(slot, str) else free_name(link.rpartition(".")[2].rpartition("/")[2], labels)
            self.set((*place, "inputs", label), link)
        elif not uses and entry.get("inputs") is None:
            self.set((*place, "input"), link)
        else:
            self._as_inputs(name, [*(use.text for use in uses), link])

    def label(self, name: str, slot: str | int, label: str) -> None:
        """Give an input the name by which a shader's block or a function's argument finds it."""
        if not (use := _in_slot(inputs_of(self.node(name)), slot)):
            raise Refusal(f"'{name}' has no such input any more.")
        if not label or (label != use.key[-1] and label in section(self.node(name), "inputs")):
            raise Refusal("Each input needs a name of its own.")
        if isinstance(self.node(name).get("inputs"), Mapping):
            self.rename(("nodes", name, *use.key), label)
        else:
            uses = enumerate(inputs_of(self.node(name)))
            self._as_inputs(name, {label if it == use else str(at): it.text for at, it in uses})

    def _name_inputs(self, name: str) -> None:
        if (uses := inputs_of(entry := self.node(name))) and not isinstance(entry.get("inputs"), Mapping):
            self._as_inputs(name, {str(at): use.text for at, use in enumerate(uses)})

    def _as_inputs(self, name: str, links: Any) -> None:
        place = ("nodes", name)
        if self.is_written((*place, "input")) and "inputs" not in self.node(name):
            self.rename((*place, "input"), "inputs")
        listed = self.get(*place, "inputs")
        if isinstance(links, dict) and isinstance(listed, list) and self.is_written((*place, "inputs")):
            self.name_items((*place, "inputs"), list(links))
        elif isinstance(links, list) and isinstance(listed, list):
            self.set((*place, "inputs", len(listed)), links[-1])
        else:
            self.set((*place, "inputs"), links)
        self.remove((*place, "input"))

    def unwire(self, name: str, key: Key) -> None:
        """A parameter that was driven goes back to its default."""
        use = next((use for use in uses_of(self.node(name)) if list(use.key) == list(key)), None)
        if use is None:
            raise Refusal(f"'{name}' has no such link any more.")
        is_driven = use.kind != "wire"
        if is_driven and isinstance(key[-2], int):
            self.set(("nodes", name, *key[:-1]), 0)
        else:
            self.unset(("nodes", name, *(key[:-1] if is_driven else key)))

    def delete(self, names: Sequence[str]) -> None:
        """What read a node with one input now reads that input."""
        order = {name: at for at, name in enumerate(self.nodes)}
        for name in sorted(set(names), key=lambda it: -order.get(it, 0)):  # an alias goes before its anchor
            own = inputs_of(self.node(name))
            bypass = own[0].text if len(own) == 1 else None
            self.remove(("nodes", name))
            known = {*self.nodes, name}
            for place, use in reversed(list(self._uses())):
                if use.kind == "wire" and place[:1] != ("tests",) and node_of(use.text, known) == name:
                    if bypass and "." not in use.text and place != ("nodes", node_of(bypass, known)):
                        self.set((*place, *use.key), bypass)
                    elif place:
                        self.unset((*place, *use.key))

    def put_between(self, link: str, name: str) -> list[str]:
        """Have what reads a link read this node, and give those nodes."""
        inputs = ((place, use) for place, use in self._uses() if use.key[0] in ("input", "inputs", "output"))
        uses = [(place, use) for place, use in inputs if use.text == link and place != ("nodes", name)]
        for place, use in uses:
            self.set((*place, *use.key), name)
        return [place[1] for place, _ in uses if place]

    def tests_of(self, names: Collection[str]) -> list[str]:
        tests = section(self.data, "tests")
        return [test for test in tests if node_of(str(section(tests, test).get("node", test)), names) in names]

    def rename_node(self, old: str, new: str) -> None:
        """Links, expressions, templates and tests follow."""
        self.node(old)
        try:
            check_name(new)
        except PipelineError as error:
            raise Refusal(f"{as_sentence(error.cause)}. {error.fix}") from None
        if new in self.nodes:
            raise Refusal(f"There is a node '{new}' already.")
        nodes, variables = self.nodes, section(self.data, "vars")

        def change(link: str) -> str:
            return new + link[len(old) :] if node_of(link, nodes) == old else link

        for place, use in list(self._uses()):
            if (text := use.rewritten(change, nodes, variables)) != use.text:
                if use.kind in ("expr", "template") and (not new.isidentifier() or new in {*OWN_NAMES, *variables}):
                    raise Refusal(f"An expression in '{place[-1]}' reads this node, and could not call it '{new}'.")
                self.set((*place, *use.key), text)
        for test, keys in (tests := section(self.data, "tests")).items():
            if change(test) != test and "node" not in section(tests, test):  # its baselines keep its name
                self.set(("tests", test, "node"), change(test))
            for dotted in section(keys, "set"):
                if "." in dotted and change(dotted) != dotted and self.get("tests", test, "set", dotted) is not None:
                    self.rename(("tests", test, "set", dotted), change(dotted))
        self.rename(("nodes", old), new)

    def _uses(self) -> Iterator[tuple[tuple[str, ...], Use]]:
        for name, entry in self.nodes.items():
            yield from ((("nodes", name), use) for use in uses_of(entry))
        yield from (((), use) for use in names_in(self.get("output"), ("output",)))
        for test in section(self.data, "tests"):
            yield from ((("tests", test), use) for use in names_in(self.get("tests", test, "node"), ("node",)))


def _in_slot(uses: Sequence[Use], slot: str | int | None) -> Use | None:
    if isinstance(slot, str):
        return next((use for use in uses if use.key == ("inputs", slot)), None)
    return uses[slot] if slot is not None and 0 <= slot < len(uses) else None
