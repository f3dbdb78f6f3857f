"""Visual regression tests: one comparison, baselines, reports and a pytest plugin.

pytest imports this package in every project, so the public names are imported when first used.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .comparison import Comparison, Failure, compare
    from .limits import Limits

_HOMES = {"Comparison": "comparison", "Failure": "comparison", "compare": "comparison", "Limits": "limits"}
__all__ = ["Comparison", "Failure", "Limits", "compare"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
