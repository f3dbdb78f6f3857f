"""What the page knows of the node types: their help, their inputs and the JSON Schema of their keys."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from crossframe.node.node import Node
from crossframe.node.registry import registry
from crossframe.spec.common import Common
from crossframe.spec.reference import summary
from crossframe.spec.settings import Settings

_DEEPEST = 5


def catalog() -> dict[str, Any]:
    common, settings = keys_of(Common), keys_of(Settings)
    return {
        "types": {name: describe_type(kind) for name, kind in sorted(registry().types.items())},
        "common": {key: common[key] for key in common if key not in ("type", "input", "inputs")},
        "settings": {key: settings[key] for key in settings if key not in ("nodes", "tests", "vars")},
    }


def describe_type(kind: type[Node[Any]]) -> dict[str, Any]:
    package, *inner = kind.__module__.split(".")
    fixed = kind.params_model.model_fields if kind.side == "host" else kind.fixed
    return {
        "family": (inner[0] if len(inner) > 1 else "other") if package == "crossframe_nodes" else package,
        "summary": summary(kind),
        "inputs": kind.inputs,
        "keys": keys_of(kind.params_model),
        "fixed": list(fixed),
    }


@functools.cache
def keys_of(model: type[BaseModel]) -> dict[str, Any]:
    """Each key's schema, with references filled in, and with `needed` on those that have no default."""
    try:
        schema = model.model_json_schema()
    except Exception:  # a pack's own type may have no schema, and is then typed as YAML
        return {field.alias or name: {"description": field.description} for name, field in model.model_fields.items()}
    keys = _filled(schema, schema.get("$defs", {}), _DEEPEST).get("properties", {})
    return {key: {**entry, "needed": key in schema.get("required", ())} for key, entry in keys.items()}


def _filled(entry: Any, definitions: Mapping[str, Any], depth: int) -> Any:
    if isinstance(entry, list):
        return [_filled(item, definitions, depth) for item in entry]
    if not isinstance(entry, dict):
        return entry
    own = {key: _filled(item, definitions, depth) for key, item in entry.items() if key not in ("$ref", "$defs")}
    if "$ref" in entry and depth:
        return _filled(definitions[entry["$ref"].rpartition("/")[2]], definitions, depth - 1) | own
    return own


def installed(entry: Any) -> type[Node[Any]] | None:
    """The type of an unchecked entry under `nodes:`. A class in the user's file is never loaded here."""
    name = entry.get("type") if isinstance(entry, Mapping) else None
    return registry().get(name) if isinstance(name, str) else None
