"""Finding the links in a node's unchecked keys, so that a file can be drawn and edited even while it is wrong."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, Literal, NamedTuple

from crossframe.spec.animation import find_animations
from crossframe.spec.expression import OWN_NAMES
from crossframe.spec.keys import Key

from .catalog import installed, keys_of

_WORD = re.compile(r"""'[^']*'|"[^"]*"|(?<![\w.])([^\W\d]\w*+)(\.\w++)?+(?!\s*\()""")
_FIELD = re.compile(r"\{\{|\{([^{}:]*)")


class Use(NamedTuple):
    """A key whose text names other nodes."""

    key: Key
    kind: Literal["wire", "link", "expr", "template"]
    text: str

    def links(self, nodes: Collection[str], variables: Collection[str]) -> list[str]:
        found: list[str] = []

        def note(link: str) -> str:
            found.append(link)
            return link

        self.rewritten(note, nodes, variables)
        return list(dict.fromkeys(found))

    def rewritten(self, change: Callable[[str], str], nodes: Collection[str], variables: Collection[str]) -> str:
        """The text with each link changed."""

        def word(match: re.Match[str]) -> str:
            is_link = match[1] in nodes and (match[2] or not (match[1] in OWN_NAMES or match[1] in variables))
            return change(match[0]) if is_link else match[0]

        if self.kind == "template":
            return _FIELD.sub(lambda field: _WORD.sub(word, field[0]), self.text)
        return _WORD.sub(word, self.text) if self.kind == "expr" else change(self.text)


def inputs_of(entry: Mapping[str, Any]) -> list[Use]:
    key = "input" if entry.get("input") is not None else "inputs"
    return list(names_in(entry.get(key), (key,)))


def uses_of(entry: Mapping[str, Any]) -> list[Use]:
    """Its inputs, the keys that its type says are links, and those that an output drives."""
    uses = inputs_of(entry)
    kind = installed(entry)
    for key, schema in keys_of(kind.params_model).items() if kind else ():
        if schema.get("control") == "link":
            uses += names_in(entry.get(key), (key,))
    for place, animation in find_animations(entry):
        for word in ("link", "expr", "template"):
            if isinstance(animation.get(word), str):
                uses.append(Use((*place, word), word, animation[word]))
    return uses


def names_in(value: Any, key: Key = ()) -> Iterator[Use]:
    """One link, or a list or a mapping of them."""
    if isinstance(value, Mapping | list):
        for part, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            if not isinstance(item, Mapping | list):
                yield from names_in(item, (*key, part))
    elif value is not None:
        yield Use(key, "wire", str(value))


def node_of(link: str, nodes: Collection[str]) -> str:
    """The node of this file that a link starts from. `look/blur` starts from the sub-graph `look`."""
    name = link.partition(".")[0]
    return name if name in nodes else name.partition("/")[0]


def section(data: Any, name: str) -> dict[str, Any]:
    """A mapping that a wrong file may lack."""
    found = data.get(name) if isinstance(data, Mapping) else None
    return dict(found) if isinstance(found, Mapping) else {}


def entries(data: Any) -> dict[str, dict[str, Any]]:
    nodes = section(data, "nodes")
    return {name: section(nodes, name) for name in nodes}
