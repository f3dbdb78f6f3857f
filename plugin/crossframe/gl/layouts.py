"""How the texels of each GL internal format look as an array."""

from __future__ import annotations

import functools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .api import GL

_TYPES = {
    "uint8": "UNSIGNED_BYTE",
    "int8": "BYTE",
    "uint16": "UNSIGNED_SHORT",
    "int16": "SHORT",
    "uint32": "UNSIGNED_INT",
    "int32": "INT",
    "float16": "HALF_FLOAT",
    "float32": "FLOAT",
}
_PLAIN = {
    "8": "uint8",
    "16": "uint16",
    "8_SNORM": "int8",
    "16_SNORM": "int16",
    "16F": "float16",
    "32F": "float32",
    **{f"{bits}{suffix}": f"{kind}{bits}" for bits in (8, 16, 32) for suffix, kind in (("I", "int"), ("UI", "uint"))},
}
# The rest widen to the next element type that holds them. Normalised integers keep their full scale.
_OTHERS = {
    ("RGBA", "uint8"): "SRGB8_ALPHA8 RGBA2 RGBA4 RGB5_A1",
    ("RGB", "uint8"): "SRGB8 R3_G3_B2 RGB4 RGB5 RGB565",
    ("RGBA", "uint16"): "RGB10_A2 RGBA12",
    ("RGB", "uint16"): "RGB10 RGB12",
    ("RGBA_INTEGER", "uint16"): "RGB10_A2UI",
    ("RGB", "float16"): "R11F_G11F_B10F RGB9_E5",
    ("DEPTH_COMPONENT", "float32"): "DEPTH_COMPONENT16 DEPTH_COMPONENT24 DEPTH_COMPONENT32 DEPTH_COMPONENT32F "
    "DEPTH24_STENCIL8 DEPTH32F_STENCIL8",
    ("LUMINANCE", "uint8"): "LUMINANCE8",
    ("ALPHA", "uint8"): "ALPHA8",
}
_UNSIZED = {
    **{base: f"{base}8" for base in ("RG", "RGB", "RGBA", "SRGB", "LUMINANCE", "ALPHA")},
    "RED": "R8",
    "SRGB_ALPHA": "SRGB8_ALPHA8",
    "DEPTH_COMPONENT": "DEPTH_COMPONENT24",
    "DEPTH_STENCIL": "DEPTH24_STENCIL8",
}


@dataclass(frozen=True)
class Layout:
    name: str
    """GL's sized internal format, in lower case."""
    transfer: str
    """The `format` of a pixel transfer, without `GL_`."""
    dtype: np.dtype[Any]
    registers: bool = False
    """CUDA can map the texels as they are."""

    @property
    def channels(self) -> int:
        base = self.transfer.removesuffix("_INTEGER")
        return len(base) if base.startswith("RG") else 1

    @property
    def is_depth(self) -> bool:
        return self.transfer == "DEPTH_COMPONENT"

    @property
    def is_integer(self) -> bool:
        """Shaders see whole numbers, not fractions of full scale."""
        return self.transfer.endswith("_INTEGER")

    @functools.cached_property
    def arguments(self) -> tuple[int, int]:
        """The `format` and `type` of a pixel transfer."""
        return getattr(GL, f"GL_{self.transfer}"), getattr(GL, f"GL_{_TYPES[self.dtype.name]}")


@functools.cache
def layouts() -> dict[int, Layout]:
    """Each layout, keyed by the internal format that GL reports."""
    found = {}
    for base in ("R", "RG", "RGB", "RGBA"):
        for suffix, dtype in _PLAIN.items():
            transfer = ("RED" if base == "R" else base) + ("_INTEGER" if suffix.endswith("I") else "")
            registers = base != "RGB" and "SNORM" not in suffix
            found[base + suffix] = Layout((base + suffix).lower(), transfer, np.dtype(dtype), registers)
    for (transfer, dtype), names in _OTHERS.items():
        found |= {name: Layout(name.lower(), transfer, np.dtype(dtype)) for name in names.split()}
    found["SRGB8_ALPHA8"] = replace(found["SRGB8_ALPHA8"], registers=True)
    found |= {unsized: found[sized] for unsized, sized in _UNSIZED.items()}
    by_enum = {getattr(GL, f"GL_{name}"): layout for name, layout in found.items()}
    return by_enum | {3: found["RGB8"], 4: found["RGBA8"]}  # OpenGL 1.0 gave a count of channels


@functools.cache
def bindable_formats() -> frozenset[int]:
    """The formats that image units take, and whose texels are already the array's elements."""
    return frozenset(getattr(GL, f"GL_{base}{suffix}") for base in ("R", "RG", "RGBA") for suffix in _PLAIN)
