"""A pipeline and its sub-graphs as the page draws them. It needs only the text, so a wrong file has one too."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from crossframe.errors import CrossframeError
from crossframe.limits import MAX_NODES, MAX_SUBGRAPH_DEPTH
from crossframe.node.registry import type_with
from crossframe.plan.files import real_path
from crossframe.spec.document import Document
from crossframe.spec.settings import listed_name
from crossframe.spec.variables import fill
from crossframe.spec.yaml import parse

from .editing.spelling import with_spellings
from .links import entries, inputs_of, names_in, section, uses_of
from .messages import Refusal

_CODE_FILE = re.compile(r"(.+\.(?:py|glsl|frag|vert|comp|fs|vs|cu|cuh|ya?ml|json|srt|vtt|ass|svg))(?::\w+)?", re.I)
_parse = functools.lru_cache(16)(parse)


def is_code(name: str) -> bool:
    return name.lower().endswith((".py", ".glsl", ".frag", ".vert", ".comp", ".fs", ".vs", ".cu", ".cuh", ".h"))


def document_of(text: str, path: Path) -> Document:
    data, marks = _parse(text, str(path))
    return Document(data if isinstance(data, dict) else {}, path, marks, path.parent)


class Outline:
    """`graphs` has the top file under "", and the sub-graph `look` under "look/". Files are real paths."""

    def __init__(self, path: Path, read: Callable[[Path], str | None]) -> None:
        self.graphs: dict[str, dict[str, Any]] = {}
        self.files: set[Path] = set()
        self.spelled: set[Path] = set()
        """The sub-graphs' files, as they are named."""
        self._read, self._count = read, 0
        self._add("", document_of(read(real_path(path)) or "", path), ())

    def for_page(self, name_of: Callable[[Path], str]) -> dict[str, Any]:
        def named(node: Mapping[str, Any]) -> dict[str, Any]:
            return {**node, "files": list(map(name_of, node["files"]))}

        return {
            prefix: {**graph, "file": name_of(graph["file"]), "nodes": list(map(named, graph["nodes"]))}
            for prefix, graph in self.graphs.items()
        }

    def _add(self, prefix: str, document: Document, lineage: tuple[Path, ...]) -> None:
        assert document.path
        file = real_path(document.path)
        data = filled = with_spellings(document.data, document.marks)
        document = dataclasses.replace(document, data=data)
        with contextlib.suppress(CrossframeError):
            filled = fill(document)[0].data
        nodes = entries(data)
        self._count += len(nodes)
        self.graphs[prefix] = {
            "file": file,
            "settings": {key: value for key, value in data.items() if key != "nodes" and not key.startswith("x-")},
            "variables": {name: _variable(value) for name, value in section(data, "vars").items()},
            "outputs": [_output_label(use.key, use.text) for use in names_in(data.get("output"))],
            "nodes": [self._node(name, document, nodes, entry) for name, entry in entries(filled).items()],
        }
        for node in self.graphs[prefix]["nodes"]:
            is_deep = len(lineage) >= MAX_SUBGRAPH_DEPTH or self._count > MAX_NODES
            inner = section(filled["nodes"], node["name"]).get("file")
            if type_with("is_subgraph", node["values"]) and isinstance(inner, str) and not is_deep:
                self._include(f"{prefix}{node['name']}/", document.folder / os.path.expanduser(inner), (*lineage, file))

    def _include(self, prefix: str, path: Path, lineage: tuple[Path, ...]) -> None:
        """A file that is not there is read too, so that its coming is noticed."""
        if "\0" not in str(path) and real_path(path) not in lineage:
            self.files.add(real_path(path))
            self.spelled.add(path)
            with contextlib.suppress(CrossframeError, Refusal):  # the engine reports it
                if (text := self._read(real_path(path))) is not None:
                    self._add(prefix, document_of(text, path), lineage)

    def _node(
        self, name: str, document: Document, nodes: Mapping[str, Any], filled: Mapping[str, Any]
    ) -> dict[str, Any]:
        variables, inputs = section(document.data, "vars"), inputs_of(filled)
        files = [real_path(document.folder / os.path.expanduser(it)) for it in _code_files(filled)]
        self.files.update(files := list(dict.fromkeys(filter(os.path.isfile, files))))
        return {
            "name": name,
            "line": document.locate("nodes", name).line,
            "values": nodes[name],
            "typed": {key: text for key in nodes[name] if (text := document.spelling("nodes", name, key))},
            "inputs": [{"key": use.key, "link": use.text} for use in inputs],
            "drivers": [
                {"key": use.key, "link": link}
                for use in uses_of(filled)[len(inputs) :]
                for link in use.links(nodes, variables)
            ],
            "files": files,
        }


def _variable(default: Any) -> dict[str, Any]:
    """Its JSON Schema. A variable has the type of its default."""
    types = {bool: "boolean", int: "integer", float: "number", list: "array"}
    return {
        "type": next((name for kind, name in types.items() if isinstance(default, kind)), "string"),
        "default": default,
    }


def _output_label(key: tuple[str | int, ...], link: str) -> str:
    return "" if not key else key[0] if isinstance(key[0], str) else listed_name(link)


def _code_files(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _code_files(item)
    elif isinstance(value, str) and len(value) < 1000 and "\0" not in value and (match := _CODE_FILE.fullmatch(value)):
        yield match[1]
