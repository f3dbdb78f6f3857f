"""Switches for an effect's GLSL."""

from __future__ import annotations

from crossframe.gl import Code


def define(**values: object) -> Code:
    return Code("\n".join(f"#define {name} {str(value).lower()}" for name, value in values.items()))
