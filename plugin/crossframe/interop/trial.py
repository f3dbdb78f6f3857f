"""The trial transfer. Drivers report success for routes that do not work, so only pixels count."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..arrays import to_numpy
from ..errors import MachineError
from ..formats import Image
from ..gl import Texture
from ..gl.api import check_gl
from .channel import Channel, Handover

if TYPE_CHECKING:
    from .machine import Machine

_IMAGE = Image(1051, 1009)
"""Over 4 MiB, so that it spans several of the driver's pages, and with an odd pitch."""


def try_route(machine: Machine, route: type[Channel]) -> None:
    """Send a pattern in which every pixel differs both ways. Raises `MachineError` unless it arrives whole."""
    with route(machine, _IMAGE, 2) as channel, Texture(machine.gl, _IMAGE) as texture:
        codes = np.arange(_IMAGE.width * _IMAGE.height, dtype=np.uint32) * np.uint32(2654435761)
        there = codes.view(np.uint8).reshape(_IMAGE.shape)
        back = ~there
        texture.write(there)
        channel.store(1, texture)
        with Handover(machine, [channel]).to_arrays():
            channel.fetch(1)
            _compare(to_numpy(channel.arrays[1]), there, "from GL to arrays")
            channel.arrays[0][...] = machine.xp.asarray(back)
            channel.publish(0)
        channel.load(0, texture)
        _compare(texture.read(), back, "from arrays to GL")
        check_gl("the trial transfer")


def _compare(got: np.ndarray, expected: np.ndarray, way: str) -> None:
    if wrong := np.count_nonzero(got != expected):
        raise MachineError(f"the trial transfer {way} gave {wrong} wrong bytes of {expected.size}")
