"""`Colorimetry`: the transfer function and the primaries, which say what light a picture's values stand for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np


class Curve(NamedTuple):
    """ICC's parametric curve: a value x stands for (a x + b) ^ gamma, or for c x where x is below d."""

    gamma: float
    a: float = 1.0
    b: float = 0.0
    c: float = 0.0
    d: float = 0.0


Transfer: TypeAlias = Literal["srgb", "linear", "pq", "hlg"] | Curve
Primaries: TypeAlias = tuple[float, ...]
"""x and y of red, green, blue and white."""

_D65, _ILLUMINANT_C, _ACES_WHITE = (0.3127, 0.3290), (0.310, 0.316), (0.32168, 0.33767)
PRIMARIES: dict[str, Primaries] = {
    "rec709": (0.64, 0.33, 0.30, 0.60, 0.15, 0.06, *_D65),
    "rec2020": (0.708, 0.292, 0.170, 0.797, 0.131, 0.046, *_D65),
    "p3d65": (0.680, 0.320, 0.265, 0.690, 0.150, 0.060, *_D65),
    "p3dci": (0.680, 0.320, 0.265, 0.690, 0.150, 0.060, 0.314, 0.351),
    "adobergb": (0.64, 0.33, 0.21, 0.71, 0.15, 0.06, *_D65),
    "prophoto": (0.7347, 0.2653, 0.1596, 0.8404, 0.0366, 0.0001, 0.3457, 0.3585),
    "ap0": (0.7347, 0.2653, 0.0, 1.0, 0.0001, -0.0770, *_ACES_WHITE),
    "ap1": (0.713, 0.293, 0.165, 0.830, 0.128, 0.044, *_ACES_WHITE),
    "rec601-625": (0.64, 0.33, 0.29, 0.60, 0.15, 0.06, *_D65),
    "rec601-525": (0.630, 0.340, 0.310, 0.595, 0.155, 0.070, *_D65),
    "ntsc1953": (0.67, 0.33, 0.21, 0.71, 0.14, 0.08, *_ILLUMINANT_C),
    "film": (0.681, 0.319, 0.243, 0.692, 0.145, 0.049, *_ILLUMINANT_C),
    "ebu3213": (0.630, 0.340, 0.295, 0.605, 0.155, 0.077, *_D65),
    "ciexyzd65": (1.0, 0.0, 0.0, 1.0, 0.0, 0.0, 1 / 3, 1 / 3),
}
"""By the Color Interop Forum's names, where it has one."""
REC709, REC2020, _XYZ = PRIMARIES["rec709"], PRIMARIES["rec2020"], PRIMARIES["ciexyzd65"]

# The numbers of ITU-T H.273. Video is shown on the displays that show sRGB, so its usual curves count as `srgb`.
_PRIMARIES_CODES = {
    1: "rec709",
    4: "ntsc1953",
    5: "rec601-625",
    6: "rec601-525",
    7: "rec601-525",
    8: "film",
    9: "rec2020",
    10: "ciexyzd65",
    11: "p3dci",
    12: "p3d65",
    22: "ebu3213",
}
_BT709_CURVE = 1
_TRANSFER_CODES: dict[int, Transfer] = {
    13: "srgb",
    4: Curve(2.2),
    5: Curve(2.8),
    8: Curve(1.0, c=1.0),
    16: "pq",
    17: Curve(2.6, (52.37 / 48) ** (1 / 2.6)),
    18: "hlg",
}
_INTEROP_TRANSFERS: dict[str, Transfer] = {
    "lin": "linear",
    "srgb": "srgb",
    "srgbe": "srgb",
    "pq": "pq",
    "hlg": "hlg",
    **{f"g{tenths}": Curve(tenths / 10) for tenths in (18, 22, 24, 26)},
}
_BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])
_SAME_CHROMATICITY = 0.0015
"""Files round a chromaticity by less than this, and no two standards are so close."""


@dataclass(frozen=True)
class Colorimetry:
    """A transfer function and primaries, which say what light a picture's values stand for.

    Linear 1 is the white of SDR, and 100 nits of PQ and HLG.
    """

    transfer: Transfer = "srgb"
    """`srgb`, `linear`, `pq`, `hlg`, or a parametric curve from a file's ICC profile or tags."""
    primaries: Primaries = REC709
    """x and y of red, green, blue and white. Values within rounding of a standard's become exactly the standard's."""

    def __post_init__(self) -> None:
        given = tuple(map(float, self.primaries))
        near = (own for own in PRIMARIES.values() if np.abs(np.subtract(own, given)).max() < _SAME_CHROMATICITY)
        object.__setattr__(self, "primaries", given if given in PRIMARIES.values() else next(near, given))

    @classmethod
    def from_codes(cls, primaries: int, transfer: int) -> Colorimetry:
        """Make one from the numbers of ITU-T H.273. What they leave open is as in sRGB, or for HDR as in Rec.2100."""
        curve = _TRANSFER_CODES.get(transfer, "srgb")
        return cls(curve, PRIMARIES[_PRIMARIES_CODES.get(primaries, "rec2020" if curve in ("pq", "hlg") else "rec709")])

    @property
    def codes(self) -> tuple[int | None, int | None]:
        """The numbers of the primaries and of the transfer function in ITU-T H.273, or None where it has none."""
        primaries = next((code for code, name in _PRIMARIES_CODES.items() if PRIMARIES[name] == self.primaries), None)
        transfers = {curve: code for code, curve in _TRANSFER_CODES.items()} | {"linear": 8, Curve(2.4): _BT709_CURVE}
        return primaries, transfers.get(self.transfer)

    @property
    def is_hdr(self) -> bool:
        """Whether the transfer function is PQ or HLG."""
        return self.transfer in ("pq", "hlg")

    def matrix_to(self, other: Colorimetry) -> np.ndarray[Any, Any]:
        """The matrix that takes a column of linear RGB to the other's primaries. White stays white, by Bradford."""
        if self.primaries == other.primaries:
            return np.eye(3)
        ours, theirs = rgb_to_xyz(self.primaries), rgb_to_xyz(other.primaries)
        whites = (_D65 if each.primaries == _XYZ else each.primaries[6:] for each in (self, other))
        return np.linalg.solve(theirs, adaptation(*map(_xyz, whites)) @ ours)

    def __str__(self) -> str:
        curve = f"gamma {self.transfer.gamma:.3g}" if isinstance(self.transfer, Curve) else self.transfer
        return f"{curve} on {primaries_name(self.primaries)}"


def from_interop_id(name: str) -> Colorimetry | None:
    """From the Color Interop Forum's name for a colour space, such as `pq_rec2020_display`, if it is one of ours."""
    transfer, primaries, *_ = *name.rpartition(":")[2].split("_"), ""
    if transfer not in _INTEROP_TRANSFERS or primaries not in PRIMARIES:
        return None
    return Colorimetry(_INTEROP_TRANSFERS[transfer], PRIMARIES[primaries])


def primaries_name(primaries: Primaries) -> str:
    return next((name for name, own in PRIMARIES.items() if own == primaries), "its own primaries")


def rgb_to_xyz(primaries: Primaries) -> np.ndarray[Any, Any]:
    """The matrix from linear RGB to XYZ, with white at Y = 1. Raises `LinAlgError` if the primaries are in a line."""
    x, y = np.reshape(primaries[:6], (3, 2)).T
    columns = np.stack([x, y, 1 - x - y])
    return columns * np.linalg.solve(columns, _xyz(primaries[6:]))


def adaptation(white: Any, to: Any) -> np.ndarray[Any, Any]:
    """Bradford's matrix from XYZ under one white to XYZ under another. The whites are given as XYZ."""
    return np.linalg.solve(_BRADFORD, ((_BRADFORD @ to) / (_BRADFORD @ white))[:, None] * _BRADFORD)


def _xyz(chromaticity: tuple[float, ...]) -> np.ndarray[Any, Any]:
    x, y = chromaticity
    return np.array([x, y, 1 - x - y]) / y
