"""The commands that go straight to the engine. Each is checked here, so that a wrong one cannot stop that."""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import BaseModel, Field, FiniteFloat, create_model

_Whole = Annotated[int, Field(ge=-(2**31), lt=2**31)]
_ARGUMENTS: dict[str, dict[str, Any]] = {
    "view": {"links": list[str]},
    "play": {"playing": bool},
    "seek": {"index": _Whole},
    "rewind": {},
    "drag": {"key": str, "value": Any},
    "mouse": {"action": str, "x": FiniteFloat, "y": FiniteFloat},
    "look": {"channel": str, "range": tuple[FiniteFloat, FiniteFloat] | None, "room": tuple[_Whole, _Whole]},
    "pixels": {"area": tuple[_Whole, _Whole, _Whole, _Whole] | None},
    "table": {"row": _Whole, "column": _Whole},
    "options": {"times": bool, "thumbnails": bool},
}
FOR_ENGINE: dict[str, type[BaseModel]] = {name: create_model(name, **fields) for name, fields in _ARGUMENTS.items()}
