"""Values for a file's variables, from the text that a host's user types."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from ..errors import Location, PipelineError
from ..spec import yaml
from ..spec.document import Document, Given

_NAME = "vars"


def read_variables(text: str, folder: Path) -> dict[str, Given]:
    """Read a YAML mapping such as `{amount: 0.5, name: Ann}`. Relative paths among its values start in `folder`."""
    values, marks = yaml.parse(text, _NAME) if text.strip() else (None, yaml.Mark())
    if not isinstance(values, Mapping | None) or not all(isinstance(name, str) for name in values or {}):
        fix = "Write them in YAML, as in {amount: 0.5, name: Ann}."
        raise PipelineError(f"expected names with their values, not {text!r:.60}", fix=fix, where=Location(_NAME))
    typed = Document(dict(values or {}), Path(_NAME), marks, folder)
    return {name: typed.given_at(value, name) for name, value in typed.data.items()}
