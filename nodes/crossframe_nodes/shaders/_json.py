"""JSON that describes a shader, with errors that say where."""

from __future__ import annotations

import json
import re
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from crossframe import Location, PipelineError

M = TypeVar("M", bound=BaseModel)
_STRING_OR_LAST_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+"?)|,(?=\s*[}\]])', re.DOTALL)


def parse_json(text: str, where: Location) -> Any:
    """Parse JSON as ISF's hosts do, allowing a comma after the last item and line breaks in a string."""
    try:
        return json.loads(_STRING_OR_LAST_COMMA.sub(lambda match: match[1] or " ", text), strict=False)
    except (ValueError, RecursionError) as error:
        line = (where.line or 1) + getattr(error, "lineno", 1) - 1
        cause = getattr(error, "msg", "it is too deep or a number is too long")
        raise PipelineError(f"this is not valid JSON: {cause}", where=Location(where.file, line)) from None


def validate(model: type[M], data: Any, what: str, where: Location) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(str(part) for part in problem["loc"] if "[" not in str(part))
        given = "" if problem["type"] == "missing" else f", not {problem['input']!r:.60}"
        message = problem["msg"].removeprefix("Value error, ").partition(" or instance of")[0]
        raise PipelineError(f"{what}: {place}{': ' * bool(place)}{message}{given}", where=where) from None
