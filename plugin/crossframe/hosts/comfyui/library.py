"""`Library`: the folder of pipelines that workflows may name. A workflow may be a stranger's."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ...errors import PipelineError, suggest
from ...node.files import stamp
from ...node.params import FilledText
from ...spec.document import Document
from ...spec.keys import Key
from ...spec.variables import fill
from ..variables import read_variables

_CAPTION_KEYS = ("text", "template")


class Library:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._first_stamps: dict[str, dict[Path, object]] = {}
        """For each pipeline, the files that its runs have read, as the first such run found them."""

    def names(self) -> list[str]:
        paths = (path.relative_to(self.folder) for path in self.folder.rglob("*") if path.suffix in (".yaml", ".yml"))
        return sorted(path.as_posix() for path in paths if not any(part.startswith(".") for part in path.parts))

    def load(self, name: str, variables: str) -> Document:
        """ComfyUI checks a choice from a list only if it is typed in, and not if another node gives it."""
        if name not in (names := self.names()):
            raise PipelineError(
                f"there is no pipeline {name!r:.80} in {self.folder}", fix=suggest(str(name), names, "pipelines")
            )
        document = Document.load(self.folder / name)
        given = read_variables(variables, document.folder)
        document = document.with_variables({name: it._replace(is_data=True) for name, it in given.items()})
        for key, text in _filled_texts(fill(document)[0].data, ()):
            url = re.match(r"\w[\w+.-]*://", text)
            if key[-1] not in _CAPTION_KEYS and (text.leads_out or (url and not text.masked.startswith(url[0]))):
                raise PipelineError(
                    f"a workflow's variable may not lead out of the pipeline's folder, as {str(text)!r:.80} does",
                    fix="Put the file in that folder, or write its path in the pipeline file.",
                    where=document.locate(*key),
                )
        return document

    def note(self, name: str, files: Iterable[Path], since: int) -> None:
        """A run that began at `since`, by `time.time_ns`, has read these files."""
        first = self._first_stamps.setdefault(name, {})
        for path in files:
            found = stamp(path)
            first.setdefault(path, "saved meanwhile" if found and found[0] >= since else found)

    def fingerprint(self, name: str) -> str:
        """Differs once a file that the pipeline reads is saved, but not because a run has found out which those are."""
        first = self._first_stamps.get(name, {})
        saved = sorted((str(path), stamp(path)) for path in first if stamp(path) != first[path])
        return hashlib.sha256(ascii(saved).encode()).hexdigest()  # ComfyUI stores it in the pictures that it saves


def _filled_texts(value: Any, key: Key) -> Iterator[tuple[Key, FilledText]]:
    if isinstance(value, FilledText):
        yield key, value
    elif isinstance(value, Mapping | list):
        for part, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _filled_texts(item, (*key, part))
