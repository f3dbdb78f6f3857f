"""What the node types say of themselves: as text for people, and as a JSON Schema for editors."""

from __future__ import annotations

import inspect
import json
import re
import textwrap
from typing import Any, NamedTuple

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from ..node.node import Node
from ..node.registry import registry
from .animation import Animation
from .common import Common
from .settings import Settings


class Parameter(NamedTuple):
    name: str
    type: str
    default: str
    description: str


class Docstring(NamedTuple):
    """The parts of a node class's docstring."""

    prose: str
    example: str
    """The block that is indented under `Example:`, which is a pipeline file. It is empty if there is none."""
    files: dict[str, str]
    """The files that the example names, each from a block that is indented under `With NAME:`."""


_BLOCK = re.compile(r"^(?:Example|With (\S+\.\w+)):\n((?:\n* .*(?:\n|\Z))+)\n*", re.MULTILINE)


def docstring(kind: type[Node[Any]]) -> Docstring:
    text = inspect.getdoc(kind) or ""
    blocks = {name: textwrap.dedent(block).strip("\n") + "\n" for name, block in _BLOCK.findall(text)}
    return Docstring(_BLOCK.sub("", text).strip(), blocks.pop("", ""), blocks)


def summary(kind: type[Node[Any]]) -> str:
    return " ".join(docstring(kind).prose.partition("\n\n")[0].split())


def parameters(model: type[BaseModel]) -> list[Parameter]:
    """A model's keys. A key that holds a fixed set of keys is followed by those that are described: `camera.fov`."""
    schema = model.model_json_schema()
    definitions = schema.get("$defs", {})
    found = []
    for name, entry in schema.get("properties", {}).items():
        found.append(_parameter(name, schema, definitions))
        for option in _options(entry, definitions):
            inner = (_parameter(key, option, definitions) for key in option.get("properties", ()))
            found += [each._replace(name=f"{name}.{each.name}") for each in inner if each.description]
    return found


def _parameter(name: str, owner: dict[str, Any], definitions: dict[str, Any]) -> Parameter:
    entry = owner["properties"][name]
    options, default = _options(entry, definitions), entry.get("default")
    if isinstance(default, dict) and any("properties" in option for option in options):
        default = None  # its own keys show their defaults
    return Parameter(
        name,
        " or ".join(dict.fromkeys(map(_type_name, options))),
        "required" if name in owner.get("required", ()) else "" if default is None else _spelled(default),
        " ".join(entry.get("description", "").split()),
    )


def _options(entry: dict[str, Any], definitions: dict[str, Any]) -> list[dict[str, Any]]:
    """The schemas of which a value may match any one, with null left out."""
    entry = definitions[entry["$ref"].rpartition("/")[2]] if "$ref" in entry else entry
    choices = entry.get("anyOf") or entry.get("oneOf")
    if not choices or entry.get("control") == "colour":
        return [] if entry.get("type") == "null" else [entry]
    return [option for choice in choices for option in _options(choice, definitions)]


def _spelled(value: Any) -> str:
    return json.dumps(value).strip('"')


def _type_name(entry: dict[str, Any]) -> str:
    if entry.get("control") == "colour":
        return "colour"
    if "enum" in entry or "const" in entry:
        return ", ".join(map(_spelled, entry.get("enum") or [entry["const"]]))
    if "properties" in entry:
        return "{" + ", ".join(entry["properties"]) + "}"
    kinds = entry.get("format") or entry.get("type", "any")
    words = {"string": "text", "array": "list", "object": "mapping"}
    return " or ".join(words.get(kind, kind) for kind in ([kinds] if isinstance(kinds, str) else kinds))


def json_schema(test: type[BaseModel]) -> dict[str, Any]:
    """The JSON Schema of a whole pipeline file. `test` is the model of one entry under `tests:`."""
    types = registry().types
    models: list[type[BaseModel]] = [Settings, Common, Animation, test, *(kind.params_model for kind in types.values())]
    references, whole = models_json_schema([(model, "validation") for model in dict.fromkeys(models)])
    definitions = whole["$defs"]

    def reference(model: type[BaseModel]) -> dict[str, Any]:
        return references[model, "validation"]

    def defined(model: type[BaseModel]) -> dict[str, Any]:
        return definitions[reference(model)["$ref"].rpartition("/")[2]]

    def branch(name: str, kind: type[Node[Any]]) -> dict[str, Any]:
        own = defined(kind.params_model)
        keys = {
            key: entry if key in kind.fixed or kind.side == "host" else _animatable(entry, reference(Animation))
            for key, entry in own.get("properties", {}).items()
        }
        then = {
            **own,
            "title": name,
            "description": summary(kind),
            "properties": _or_variables({**keys, **defined(Common)["properties"]}),
        }
        return {"if": {"properties": {"type": {"const": name}}}, "then": then}

    node = {
        "required": ["type"],
        "properties": {"type": {"anyOf": [{"enum": sorted(types)}, {"type": "string", "pattern": ".:."}]}},
        "allOf": [branch(*item) for item in sorted(types.items())],
    }
    properties = {
        **_or_variables(defined(Settings)["properties"]),
        "nodes": {"type": "object", "additionalProperties": node},
        "tests": {"type": "object", "additionalProperties": reference(test)},
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **defined(Settings),
        "title": "Crossframe pipeline",
        "properties": properties,
        "patternProperties": {"^x-": {}},
        "$defs": definitions,
    }


def _or_variables(keys: dict[str, Any]) -> dict[str, Any]:
    filled = {"type": "string", "pattern": r"\$\{"}
    return {key: {"anyOf": [entry, filled], "description": entry.get("description", "")} for key, entry in keys.items()}


def _animatable(entry: Any, animation: dict[str, Any]) -> Any:
    """Let an animation stand wherever a number, text or a list may."""
    if isinstance(entry, list):
        return [_animatable(item, animation) for item in entry]
    if not isinstance(entry, dict):
        return entry
    entry = {
        key: _animatable(value, animation) if key in ("anyOf", "items", "prefixItems") else value
        for key, value in entry.items()
    }
    animated = entry.get("type") in ("number", "integer", "boolean", "array", "string")
    return {"anyOf": [entry, animation], "description": entry.get("description", "")} if animated else entry
