"""The keys that every node takes."""

from __future__ import annotations

import re
from typing import Annotated, Self

from pydantic import Field, model_validator

from ..errors import PipelineError
from ..formats import FormatName
from ..node.params import AnySize, Colorspace, Params
from ..node.units import Measured


class LinkKeys(Params):
    type: str
    """A node type, or a class in a file, as in `nodes.py:Points`."""
    input: str | None = None
    """Another node, or one of its outputs, as in `scene.depth`."""
    inputs: list[str] | dict[str, str] | None = None

    @model_validator(mode="after")
    def _not_both(self) -> Self:
        if self.input is not None and self.inputs is not None:
            raise ValueError("a node takes `input` or `inputs`, not both")
        return self

    @property
    def links(self) -> dict[str, str]:
        links = [self.input] if self.input is not None else self.inputs or []
        return dict(links) if isinstance(links, dict) else {str(index): link for index, link in enumerate(links)}


class Common(LinkKeys):
    """The keys that every node takes."""

    size: AnySize | None = None
    format: FormatName | None = None
    colorspace: Colorspace | None = None
    """`srgb`, `linear`, `data` or an OpenColorIO name. It labels the values and does not convert them."""
    history: Annotated[int, Field(ge=0), Measured("frames")] | None = None
    """How many earlier frames a stateful node needs. By default it replays from the start."""


def check_name(name: str) -> None:
    if not re.fullmatch(r"[^.\s]([^.]*[^.\s])?", name):
        raise PipelineError("a node's name may not be empty or hold a dot", fix="The dot picks an output: scene.depth.")
