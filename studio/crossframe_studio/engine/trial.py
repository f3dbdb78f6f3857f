"""Whether a new wire suits the node that it leads to."""

from __future__ import annotations

import warnings
from pathlib import Path

from crossframe.errors import CrossframeError
from crossframe.plan.describer import Describer
from crossframe.plan.files import real_path

from ..messages import as_sentence
from ..outline import Outline, document_of
from .player import saved_text, with_stand_ins
from .pruning import owner, prune


def refusal_of_wire(pipeline: Path, file: Path, text: str, link: str, node: str, describer: Describer) -> str | None:
    """`text` is `file` with the wire. Only a fault of the wire's own refuses it: the node may still lack other keys."""

    def read(path: Path) -> str | None:
        return text if path == file else saved_text(path)

    outline, errors = Outline(pipeline, read), list[CrossframeError]()
    document = document_of(read(real_path(pipeline)) or "", pipeline)
    document.included.update({path: document_of(text, path) for path in outline.spelled if real_path(path) == file})
    with warnings.catch_warnings(action="ignore"):
        prune(with_stand_ins(document), outline, describer, errors)
    name = link.partition(".")[0]
    for error in errors:
        is_named = any(f"'{each}'" in error.cause for each in (link, name)) or f"/{link}'" in error.cause
        is_here = f"{owner(error)}/".startswith(f"{node}/")
        cycle = error.cause.partition("form a cycle: ")[2].split(" -> ")
        if (is_named and is_here) or any(f"{each}/".startswith(f"{node}/") for each in cycle):
            return f"{as_sentence(error.cause)}. {error.fix or ''}".strip()
    return None
