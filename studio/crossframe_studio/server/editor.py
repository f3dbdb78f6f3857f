"""`Editor`: the commands by which the page changes files. Each is one step of the history."""

from __future__ import annotations

import contextlib
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from typing import Any

from crossframe.errors import PipelineError
from crossframe.limits import MAX_FILE_BYTES
from crossframe.spec.document import UnparsedValue

from ..catalog import installed
from ..editing import starters
from ..editing.files import Files
from ..editing.graph_edits import GraphText
from ..editing.lines import MINE, as_bytes, merge
from ..links import inputs_of
from ..messages import Refusal, as_sentence

Trial = Callable[[Path, str, str, str], Awaitable[str | None]]
"""For a file, its text with a new wire, the link and the node's full name: why the wire is refused."""


class Editor:
    """`graph` is "" for the pipeline's own file, or a sub-graph's name and a slash."""

    def __init__(self, files: Files, file_of: Callable[[str], Path], trial: Trial) -> None:
        self._files, self._file_of, self._trial = files, file_of, trial

    def _text(self, graph: str) -> GraphText:
        text = GraphText(self._files.text(self._file_of(graph)) or "")
        try:
            if isinstance(text.data, dict) and isinstance(text.get("nodes") or {}, dict):
                return text
            cause = "The file and its `nodes` must be mappings"
        except PipelineError as error:
            cause = as_sentence(error.cause)
        raise Refusal(f"{cause}. Mend it in the editor first.")

    @contextlib.contextmanager
    def _editing(self, graph: str, label: str, new_files: dict[Path, bytes] | None = None) -> Iterator[GraphText]:
        yield (text := self._text(graph))
        self._save(label, self._file_of(graph), text.text, new_files)

    def _save(self, label: str, path: Path, text: str, new_files: dict[Path, bytes] | None = None) -> None:
        content = as_bytes(text, self._files.known[path] or b"")
        if len(content) > MAX_FILE_BYTES or b"\0" in content:
            raise Refusal(f"A file may have at most {MAX_FILE_BYTES} bytes, and no NUL character.")
        for new in new_files or ():
            self._files.text(new)
        self._files.change(label, {**(new_files or {}), path: content})

    def do_set(self, graph: str, key: list[str | int], value: Any = None, typed: str | None = None) -> None:
        """With neither a value nor YAML that was `typed`, the key goes."""
        if typed is not None:
            try:
                value = UnparsedValue(typed.strip()).read("")[0]
            except PipelineError as error:
                raise Refusal(f"{as_sentence(error.cause)}.") from None
        name = ".".join(map(str, key[key[0] == "nodes" :]))
        with self._editing(graph, f"{'resetting' if value is None else 'setting'} {name}") as text:
            if key[0] == "nodes" and len(key) > 2:
                text.node(str(key[1]))
            if key[0] == "vars" and type(value) is int and isinstance(text.get(*key), float):
                value = float(value)  # or it would take only whole numbers from now on
            text.unset(key) if value is None else text.set(key, value)

    async def do_add(self, graph: str, type: str, after: str | None = None, between: bool = False) -> dict[str, Any]:
        """It reads the link `after`, if that suits it. With `between`, what read that link then reads the new node."""
        if not (kind := installed({"type": type})):
            raise Refusal(f"There is no node type '{type}'.")
        name, folder = self._text(graph).new_name(type), self._file_of(graph).parent
        after = after if kind.inputs[1] != 0 else None
        keys, files = starters.for_node(type, name, folder, has_input=bool(after))
        with self._editing(graph, f"adding {name}", files) as text:
            text.set(("nodes", name), {"type": type, **({"input": after} if after else {}), **keys})
            if after and not files and await self._refusal(graph, text, after, name):
                text.remove(("nodes", name, "input"))
            elif after and between and kind.inputs[0] <= 1 and kind.side != "host":
                readers = (joined := GraphText(text.text)).put_between(after, name)
                if files or not (readers and await self._refusal(graph, joined, name, readers[0])):
                    text.text = joined.text
        return {"names": [name]}

    async def do_wire(self, graph: str, link: str, node: str, slot: str | int | None = None) -> None:
        with self._editing(graph, f"wiring {link} to {node}") as text:
            text.wire(link, node, slot)
            if refusal := await self._refusal(graph, text, link, node):
                raise Refusal(refusal)

    async def _refusal(self, graph: str, text: GraphText, link: str, node: str) -> str | None:
        """A node that has too few inputs gets the link for all of them, so that it can judge its type."""
        trial, kind = GraphText(text.text), installed(text.node(node))
        while kind and len(inputs_of(trial.node(node))) < kind.inputs[0]:
            trial.wire(link, node, None)
        return await self._trial(self._file_of(graph), trial.text, link, graph + node)

    def do_label(self, graph: str, node: str, slot: str | int, label: str) -> None:
        with self._editing(graph, f"naming an input of {node}") as text:
            text.label(node, slot, label.strip())

    def do_rename(self, graph: str, node: str, name: str) -> dict[str, Any]:
        with self._editing(graph, f"renaming {node}") as text:
            text.rename_node(node, name.strip())
        return {"names": [name.strip()]}

    def do_duplicate(self, graph: str, nodes: list[str]) -> dict[str, Any]:
        with self._editing(graph, f"duplicating {', '.join(nodes)}") as text:
            return {"names": text.duplicate(nodes)}

    def do_delete(self, graph: str, nodes: list[str], wires: list[dict[str, Any]]) -> dict[str, Any]:
        """Each of `wires` is the `node` that reads it, and its `key` there."""
        with self._editing(graph, f"deleting {', '.join(nodes) or 'a wire'}") as text:
            for node, key in sorted({(wire["node"], tuple(wire["key"])) for wire in wires}, key=_last_first)[::-1]:
                text.unwire(node, key)
            text.delete(nodes)
        left = text.tests_of(nodes)
        return {"remark": f"The test '{left[0]}' names a node that is gone. Change it in the YAML." if left else None}

    def do_start(self, starter: str) -> None:
        pipeline = self._files.pipeline
        if (comments := GraphText(self._files.text(pipeline) or "")).data is not None:
            raise Refusal(f"{pipeline.name} has been written meanwhile.")
        text, files = starters.for_pipeline(starter, self._files.folder, pipeline.stem)
        self._save(f"starting {pipeline.name}", pipeline, f"{comments.text.strip()}\n{text}".lstrip(), files)

    def do_save(self, file: str, base: str, text: str) -> dict[str, Any]:
        """`base` is the text that was edited. If the edit clashes with a later one, nothing is written."""
        now = self._files.text(path := self._files.find(file))
        if MINE in text.split("\n"):
            raise Refusal("Not saved: the marks of a clash are still there. Keep what you want, and take them out.")
        merged, clashes = (text, False) if now in (None, base) else merge(base, text, now or "")
        if not clashes:
            self._save(f"saving {self._files.name_of(path)}", path, merged)
        return {"text": merged, "base": now if clashes else merged, "clashes": clashes}

    def do_undo(self) -> None:
        self._files.undo()

    def do_redo(self) -> None:
        self._files.redo()


def _last_first(wire: tuple[str, tuple[str | int, ...]]) -> list[str]:
    return [f"{part:09}" if isinstance(part, int) else part for part in wire[1]]
