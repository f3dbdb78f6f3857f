"""The JSON at the top of an ISF file, in version 1 or 2."""

from __future__ import annotations

import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, FiniteFloat, model_validator

from crossframe import Location, PipelineError
from crossframe.gl import Code

from .._json import parse_json, validate

MAX_PASSES = 64
_GLSL_TYPES = {"event": "bool", "bool": "bool", "long": "int", "float": "float", "point2D": "vec2", "color": "vec4"}

Name = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
Flag = Annotated[bool, BeforeValidator(lambda value: value > 0 if isinstance(value, int | float) else value)]
Numbers = Annotated[FiniteFloat | bool | list[FiniteFloat] | None, Field(union_mode="left_to_right")]


class _Model(BaseModel):
    """Keys are taken in any case. Unknown ones are for other hosts."""

    model_config = ConfigDict(defer_build=True, alias_generator=str.upper, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _upper_keys(cls, data: Any) -> Any:
        return {key.upper(): item for key, item in data.items() if item is not None} if isinstance(data, dict) else data


class Input(_Model):
    name: Name
    type: Literal["event", "bool", "long", "float", "point2D", "color", "image", "cube", "audio", "audioFFT"]
    default: Numbers = None
    min: Numbers = None
    max: Numbers = None
    values: list[FiniteFloat] = Field(default_factory=list)
    labels: list[str] = Field(default_factory=list)
    label: Any = ""

    @property
    def glsl_type(self) -> str | None:
        """The input's GLSL type, or None if it arrives as a picture."""
        return _GLSL_TYPES.get(self.type)

    def start(self) -> Any:
        """The value that it has until a parameter sets it. Headers are loose about types, and hosts forgive that."""
        given = self.default if isinstance(self.default, list) else [self.default]
        numbers = [float(number) for number in given if isinstance(number, bool | float)]
        if self.type == "point2D":
            return [*numbers, 0.0, 0.0][:2]
        if self.type == "color":
            return [*numbers, 1.0][:4] if len(numbers) >= 3 else [0.0] * 4
        if self.type in ("bool", "event"):
            return self.type == "bool" and bool(numbers) and numbers[0] > 0
        low, high = (limit if isinstance(limit, float) else None for limit in (self.min, self.max))
        if self.type == "long":
            return int([*numbers, *self.values, low or 0][0])
        low = min(high or 0.0, 0.0) if low is None else low
        return numbers[0] if numbers else (low + (max(low, 1.0) if high is None else high)) / 2

    def control(self) -> dict[str, Any]:
        """As a JSON Schema."""
        schema: dict[str, Any] = {"description": str(self.label), "default": self.start()}
        if self.type == "long" and self.labels:
            named = dict(zip(self.values or range(len(self.labels)), self.labels, strict=False))
            return schema | {"enum": self.labels, "default": named.get(self.start())}
        if isinstance(self.min, float) and isinstance(self.max, float):
            schema["range"] = [self.min, self.max]
        if self.type == "color":
            schema["control"] = "colour"
        kinds = {"long": "integer", "float": "number", "point2D": "array", "color": "array"}
        return schema | {"type": kinds.get(self.type, "boolean")}


class Target(_Model):
    width: str | None = None
    height: str | None = None
    float: Flag = False
    persistent: Flag = False


class Step(Target):
    target: Name | Literal[""] = ""


class Imported(_Model):
    path: str | Annotated[list[str], Field(min_length=6, max_length=6)]
    """A picture, or a cube map's faces."""

    @property
    def paths(self) -> list[str]:
        return [self.path] if isinstance(self.path, str) else self.path


def _by_name(value: Any) -> Any:
    """Version 1 also has lists, of names or of items with a NAME."""
    if not isinstance(value, list):
        return value
    items = [item if isinstance(item, dict) else {"NAME": item} for item in value]
    return {str(item.get("NAME")): item for item in items}


class Header(_Model):
    isfvsn: str = "1"
    inputs: list[Input] = Field(default_factory=list)
    passes: list[Step] = Field(default_factory=list, max_length=MAX_PASSES)
    imported: Annotated[dict[Name, Imported], BeforeValidator(_by_name)] = Field(default_factory=dict)
    persistent_buffers: Annotated[dict[Name, Target], BeforeValidator(_by_name)] = Field(default_factory=dict)

    def cubes(self) -> list[str]:
        imported = [name for name, item in self.imported.items() if len(item.paths) == 6]
        return [*(item.name for item in self.inputs if item.type == "cube"), *imported]

    def targets(self) -> dict[str, Target]:
        """Every buffer, with what all its mentions say of it."""
        mentions = [
            (name, item.model_copy(update={"persistent": True})) for name, item in self.persistent_buffers.items()
        ]
        merged: dict[str, Target] = {}
        for name, new in [*mentions, *((step.target, step) for step in self.passes if step.target)]:
            old = merged.get(name, new)
            merged[name] = old.model_copy(
                update={key: getattr(old, key) or getattr(new, key) for key in Target.model_fields}
            )
        return merged


def read_header(code: Code) -> Header:
    assert code.origin
    start = re.search(r"/\*+\s*(?=\{)", code.text)
    if not start or "*/" not in code.text[start.end() :]:
        raise PipelineError(
            "this is not an ISF file: it has no comment with JSON, as in /*{ ... }*/",
            where=code.origin,
            fix="A Shadertoy or plain GLSL shader needs `type: shader`.",
        )
    where = Location(code.origin.file, code.text.count("\n", 0, start.end()) + 1)
    text = code.text[start.end() : code.text.index("*/", start.end())].rstrip("*")
    header = validate(Header, parse_json(text, where), "the ISF header is wrong", where)
    if header.isfvsn.partition(".")[0].strip() not in ("", "1", "2"):
        raise PipelineError(f"ISF version {header.isfvsn} is not supported, only 1 and 2", where=where)
    return header
