"""The docstrings under a class's fields, which Python itself does not keep."""

from __future__ import annotations

import ast
import inspect
import itertools


def field_docstrings(kind: type) -> dict[str, str]:
    """By name, for the fields that this class itself declares."""
    found: dict[str, str] = {}
    for first, second in itertools.pairwise(_body(kind)):
        match first, second:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                found[name] = inspect.cleandoc(text)
    return found


def _body(kind: type) -> list[ast.stmt]:
    """Nothing for a class that has no source."""
    try:
        source = inspect.getsource(kind)
        tree = ast.parse(f"if True:\n{source}" if source[0].isspace() else source)
    except (OSError, TypeError, SyntaxError):
        return []
    return next((node.body for node in ast.walk(tree) if isinstance(node, ast.ClassDef)), [])
