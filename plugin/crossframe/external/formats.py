"""Image formats by their Vulkan and DXGI names."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import UsageError, suggest


@dataclass(frozen=True)
class ExternalFormat:
    """The pixel format of an external image. `name` is Vulkan's, and two names of one format give equal objects."""

    name: str
    channels: int
    dtype: np.dtype[Any]

    @property
    def is_depth(self) -> bool:
        return self.name.startswith("VK_FORMAT_D")

    @property
    def is_bgra(self) -> bool:
        return self.name.startswith("VK_FORMAT_B")

    @property
    def is_integer(self) -> bool:
        """The values are whole numbers, not fractions of full scale."""
        return self.name.endswith("INT")

    def shape(self, width: int, height: int) -> tuple[int, ...]:
        """The shape of the array for an image of this size."""
        return (height, width) if self.channels == 1 else (height, width, self.channels)

    def __str__(self) -> str:
        return self.name


def _table() -> dict[str, ExternalFormat]:
    numbers = {"UNORM": ("uint", 8, 16), "UINT": ("uint", 8, 16, 32), "SINT": ("int", 8, 16, 32)}
    rows = [
        ("".join(f"{letter}{bits}" for letter in letters), number, len(letters), f"{kind}{bits}")
        for letters in ("R", "RG", "RGBA")
        for number, (kind, *widths) in {**numbers, "SFLOAT": ("float", 16, 32)}.items()
        for bits in map(str, widths)
    ]
    rows += [("R8G8B8A8", "SRGB", 4, "uint8"), ("B8G8R8A8", "UNORM", 4, "uint8"), ("B8G8R8A8", "SRGB", 4, "uint8")]
    rows += [("D16", "UNORM", 1, "uint16"), ("D32", "SFLOAT", 1, "float32")]
    table = {}
    for layout, number, channels, dtype in rows:
        format = ExternalFormat(f"VK_FORMAT_{layout}_{number}", channels, np.dtype(dtype))
        in_dxgi = {"SFLOAT": "FLOAT", "SRGB": "UNORM_SRGB"}.get(number, number)
        table[format.name] = table[f"DXGI_FORMAT_{layout}_{in_dxgi}"] = format
    return table


FORMATS = _table()


def external_format(name: str | ExternalFormat) -> ExternalFormat:
    """The format with this name, in any case, with or without `VK_FORMAT_` or `DXGI_FORMAT_`."""
    if isinstance(name, ExternalFormat):
        return name
    if not isinstance(name, str):
        raise UsageError(
            f"the format {name!r} is not a name, and Vulkan and DXGI number their formats differently",
            fix='Give its name, such as "VK_FORMAT_D32_SFLOAT" or "DXGI_FORMAT_R32_FLOAT".',
        )
    upper = name.strip().upper()
    for prefix in ("", "VK_FORMAT_", "DXGI_FORMAT_"):
        if prefix + upper in FORMATS:
            return FORMATS[prefix + upper]
    if "TYPELESS" in upper:
        fix = "Name the format of its view, such as DXGI_FORMAT_D32_FLOAT for a depth buffer."
    elif "D24" in upper or "S8" in upper:
        fix = "CUDA cannot read packed depth or stencil. Use D32_SFLOAT or D16_UNORM, or copy the depth into one."
    else:
        prefix = "DXGI_FORMAT_" if upper.startswith("DXGI") else "VK_FORMAT_"
        known = [known.removeprefix(prefix) for known in FORMATS if known.startswith(prefix)]
        fix = suggest(upper.removeprefix(prefix), known, "formats")
    raise UsageError(f"the format '{name}' cannot be imported", fix=fix)
