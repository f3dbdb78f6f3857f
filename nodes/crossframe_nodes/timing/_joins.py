"""The keys of a sequence's transitions, and which parts are on screen at each time."""

from __future__ import annotations

import bisect
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from crossframe import InputFile, MappedInputs, Params

from .._position import Position


def _hyphenated(value: Any) -> Any:
    return re.sub(r"[ _]", "-", value.strip().lower()) if isinstance(value, str) else value


class Join(Params):
    name: Annotated[Literal["cut", "fade", "fade-through-black", "wipe", "slide"], BeforeValidator(_hyphenated)] = (
        "fade"
    )
    """A built-in transition."""
    file: InputFile | None = None
    """In place of `name`: a gl-transitions file."""
    duration: Position = Field(default=0.5, validate_default=True)  # type: ignore[assignment]
    """For how long the two parts overlap."""
    direction: Literal["left", "right", "up", "down"] = "left"
    """The way that a wipe or a slide moves."""
    params: dict[str, Any] = Field(default_factory=dict)
    """Values for a file's uniforms."""
    images: dict[str, InputFile] = Field(default_factory=dict)
    """Pictures for the samplers that a file declares."""

    @model_validator(mode="after")
    def _keys_apply(self) -> Self:
        given = self.model_fields_set
        if self.file and given & {"name", "direction"}:
            raise ValueError("a `file` takes no `name` or `direction`")
        if not self.file and (self.params or self.images):
            raise ValueError("`params` and `images` are for a gl-transitions `file`")
        if "direction" in given and self.name not in ("wipe", "slide"):
            raise ValueError("only a wipe or a slide has a `direction`")
        return self


def _spelled_out(value: Any) -> Any:
    if isinstance(value, Mapping | Params):
        return value
    if isinstance(value, int | float):
        raise ValueError(f"expected a transition, as in {{name: fade, duration: {value}}}")
    return {"file" if "." in str(value) else "name": "cut" if value is None else value}


OneJoin = Annotated[Join, BeforeValidator(_spelled_out)]


@dataclass(frozen=True)
class Edit:
    """Parts in order. Each may overlap the one before it, and no other."""

    parts: Sequence[MappedInputs]
    starts: Sequence[Fraction]

    def at(self, time: Fraction) -> tuple[int, float | None]:
        """The latest part to have begun, and how far its transition has come, if one is under way."""
        number = max(bisect.bisect_right(self.starts, time) - 1, 0)
        start, until = self.starts[number], self.parts[number - 1].end if number else None
        return number, float((time - start) / (until - start)) if until and time < until else None

    def frames_at(self, time: Fraction) -> dict[int, list[int]]:
        number, progress = self.at(time)
        shown = (number,) if progress is None else (number - 1, number)
        return {each: [self.parts[each].timeline.index_at(time - self.starts[each])] for each in shown}
