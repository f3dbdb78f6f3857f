"""Checking a file's values against a pydantic model, with an error that names the key, its line and a fix."""

from __future__ import annotations

import re
import typing
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol, TypeVar

from pydantic import BaseModel, ValidationError

from ..errors import Location, PipelineError, suggest
from ..node.params import Animated, Folder
from .keys import Key, all_replaced

M = TypeVar("M", bound=BaseModel)


class Written(Protocol):
    """What validation asks of a `Document`: where each key stands, and how its value was typed."""

    def locate(self, *key: str | int) -> Location: ...

    def spelling(self, *key: str | int) -> str | None: ...


def validate(model: type[M], values: Any, source: Written, key: Key, folder: Folder, also: Sequence[str]) -> M:
    """Check the values that stand under `key` in `source`. `also` names other keys that would be valid there.

    The schema decides each type: a scalar that YAML took for a number is offered again as it was spelled.
    """
    try:
        return model.model_validate(values, context=folder)
    except ValidationError as error:
        problems = error.errors()
    retry: dict[Key, Any] = {}
    for problem in problems:
        place, given = _place(values, problem["loc"]), problem["input"]
        if isinstance(given, Animated):
            retry |= {place: round(given)} if problem["type"] == "int_from_float" else {}
        elif not isinstance(given, str) and (text := source.spelling(*key, *place)):
            retry[place] = text
    try:
        return model.model_validate(all_replaced(values, retry), context=folder)
    except ValidationError as error:
        wrong = {_place(values, problem["loc"]) for problem in error.errors()}
        problems = [problem for problem in problems if _place(values, problem["loc"]) in wrong] or error.errors()
    raise _explain(model, values, source, key, problems, also)


def _explain(
    model: type[BaseModel], values: Any, source: Written, key: Key, problems: Sequence[Any], also: Sequence[str]
) -> PipelineError:
    # A misspelt key also makes a missing one; in a union, the branch that got furthest is the one meant.
    problem = max(problems, key=lambda item: (item["type"] == "extra_forbidden", len(_place(values, item["loc"]))))
    place = _place(values, problem["loc"])
    name, fix = ".".join(map(str, place)), None
    if problem["type"] == "extra_forbidden":
        known = [*keys_at(model, place[:-1]), *(also if len(place) == 1 else ())]
        cause, fix = f"unknown key '{name}'", suggest(str(place[-1]), known, "keys")
        if not key and isinstance(problem["input"], Mapping) and "type" in problem["input"]:
            fix = "Nodes stand under `nodes:`, indented."
        elif place[-1] == "params":
            fix = f"This node takes its keys directly, beside `type`. {fix}"
        elif also and "params" in known and not fix.startswith("Did"):
            fix = f"Your code's own parameters go under `params:`. {fix}"
    elif problem["type"] == "missing":
        cause = f"the key '{'.'.join(map(str, (*place, problem['loc'][-1])))}' is missing"
    elif problem["type"] == "string_unicode":
        cause = f"{name} is not UTF-8 text: {problem['input']:.80}"
    elif problem["type"] == "value_error":
        cause = f"{name + ': ' if name else ''}{problem['ctx']['error']}"
    else:
        message = problem["msg"].replace("Input should", "should", 1).replace("a valid dictionary", "a mapping")
        message = message.partition(" or instance of")[0]
        cause = f"{name or '.'.join(map(str, key))} {message}, not {problem['input']!r:.80}"
        if problem["type"] in ("float_parsing", "int_parsing") and re.search(r"time|frame", problem["input"]):
            fix = f'An expression is written {{expr: "{problem["input"]}"}}.'
        if place == ("input",) and isinstance(problem["input"], list):
            fix = "For several, write `inputs:`."
        if place == ("inputs",) and isinstance(problem["input"], str):
            fix = "For one, write `input:`."
        if problem["type"] == "literal_error":
            choices = problem["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
            fix = suggest(str(problem["input"]), choices, "values")
    return PipelineError(cause, fix=fix, where=source.locate(*key, *place))


def _place(values: Any, location: Sequence[str | int]) -> Key:
    """The parts of pydantic's error location that are real keys, without its labels for union branches."""
    place = []
    for part in location:
        is_item = isinstance(values, list) and isinstance(part, int) and 0 <= part < len(values)
        if is_item or (isinstance(values, Mapping) and part in values):
            place.append(part)
            values = values[part]
    return tuple(place)


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from _models_in(argument)


def problems_in(model: type[BaseModel], values: Any, folder: Folder) -> list[Key]:
    """The key of each thing that is wrong with the values."""
    try:
        model.model_validate(values, context=folder)
    except ValidationError as error:
        return [_place(values, problem["loc"]) for problem in error.errors()]
    return []


def default_at(model: type[BaseModel], place: Key) -> Any:
    """What a key is when the file leaves it out, or None."""
    models, default = [model], None
    for part in place:
        if field := next((each.model_fields[str(part)] for each in models if part in each.model_fields), None):
            models = list(_models_in(field.annotation))
            default = None if field.is_required() else field.get_default(call_default_factory=True, validated_data={})
        else:
            is_item = isinstance(part, int) and isinstance(default, list | tuple) and part < len(default)
            default = default[part] if is_item else None  # type: ignore[index]
    return default


def keys_at(model: type[BaseModel], place: Key) -> list[str]:
    fields = {field.alias or name: field for name, field in model.model_fields.items()}
    for part in place:
        if part in fields:
            inner = _models_in(fields[str(part)].annotation)
            fields = {field.alias or name: field for found in inner for name, field in found.model_fields.items()}
    return list(fields)
