"""A uniform as a JSON Schema, from which an editor makes its control."""

from __future__ import annotations

import re
from typing import Any

from ._glsl.module import Module, Variable

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_RANGE = re.compile(rf"\[\s*({_NUMBER})\s*,\s*({_NUMBER})\s*\]")
_LITERAL = rf"(?:{_NUMBER}[fFuU]?|true|false)"
_PLAIN_VALUE = re.compile(rf"=(?:\w+\()*({_LITERAL}(?:,{_LITERAL})*)\)*(?:;|,[A-Za-z_])")
_COLOUR = re.compile(r"colou?r|tint|rgb", re.IGNORECASE)
_TYPES = {"float": "number", "int": "integer", "uint": "integer", "bool": "boolean"}


def control(module: Module, variable: Variable, shape: tuple[str, int] | None) -> dict[str, Any]:
    """The comment after a uniform is its help, and `[0, 10]` in that its slider's range.

    `shape` is its scalar type and its number of components.
    """
    places = (variable.last, variable.end - 1, variable.end)
    comment = next(filter(None, (module.tokens[min(at, len(module.tokens) - 1)].comment for at in places)), "")
    comment = comment.partition("//")[2] if comment.startswith("=") else comment  # a transition's default
    schema: dict[str, Any] = {"description": _RANGE.sub("", comment).strip(" ,;:")}
    if not shape or variable.sizes:
        return schema
    scalar, count = shape
    schema["type"] = _TYPES[scalar] if count == 1 else "array"
    if limits := _RANGE.search(comment):
        schema["range"] = [float(limit) for limit in limits.groups()]
    if count > 1:
        schema["items"] = {"type": _TYPES[scalar]}
    if variable.type in ("vec3", "vec4") and _COLOUR.search(f"{variable.name} {comment}"):
        schema["control"] = "colour"
    if numbers := _initial(module, variable, count):
        values = [{"float": float, "bool": bool}.get(scalar, int)(number) for number in numbers]
        schema["default"] = values if count > 1 else values[0]
    return schema


def _initial(module: Module, variable: Variable, count: int) -> list[float] | None:
    """Its value until a parameter sets it, if the code gives that in plain numbers."""
    if not variable.initialised:
        return [0.0] * count
    code = "".join(module.output[variable.last : variable.end + 1]).replace(" ", "")
    if not (match := _PLAIN_VALUE.match(code, code.find("="))):
        return None
    words = match[1].replace("true", "1").replace("false", "0").split(",")
    numbers = [float(word.rstrip("fFuU")) for word in words]
    return (
        numbers if len(numbers) == count else numbers * count if len(numbers) == 1 and "vec" in variable.type else None
    )
