"""Switches for an effect's GLSL, and GLSL that several families share."""

from __future__ import annotations

from pathlib import Path

from crossframe.gl import Code

AREA = Path(__file__).with_name("area.glsl")


def define(**values: object) -> Code:
    return Code("\n".join(f"#define {name} {str(value).lower()}" for name, value in values.items()))
