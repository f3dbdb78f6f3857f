"""The trial transfer. Drivers report success for routes that do not work, so only pixels count."""

from __future__ import annotations

import time
from contextlib import ExitStack

import numpy as np

from ..arrays import Array, to_numpy
from ..errors import MachineError
from ..formats import Image
from ..gl import GL, Texture
from ..gl.api import check_gl
from .channel import Channel, Drivers, Handover

_IMAGE = Image(1051, 1009)
"""Over 4 MiB, so that it spans several of the driver's pages, and with an odd pitch."""
_GL_BACKLOG = 16
"""How many times GL stores another picture first, so that it is still busy if CUDA reads too early."""
_CUDA_DELAY = 0.004
"""Seconds for which CUDA holds its write back, in case GL reads too early."""


def try_route(machine: Drivers, route: type[Channel]) -> None:
    """Send a new random picture each way. Raises `MachineError` unless both arrive whole.

    The pictures are new because fresh memory often still holds those of an earlier trial. As in a render, the host
    waits for nothing between the steps, and each side writes late, so a route that does not order them fails.
    """
    with ExitStack() as stack:
        channel = stack.enter_context(route(machine, _IMAGE, 2))
        source, target = (stack.enter_context(Texture(machine.gl, _IMAGE)) for _ in range(2))
        there = np.frombuffer(np.random.default_rng().bytes(_IMAGE.nbytes), np.uint8).reshape(_IMAGE.shape)
        back = ~there
        source.write(there)
        target.clear()
        to_send, arrived = machine.xp.asarray(back), machine.xp.empty(_IMAGE.shape, np.uint8)
        handover = Handover(machine, [channel])
        channel.load(0, target)  # compiling a pass is a wait too
        GL.glFinish()

        for _ in range(_GL_BACKLOG if machine.cuda else 0):
            channel.store(1, target)
        channel.store(1, source)
        with handover.to_arrays():
            channel.fetch(1)
            _copy(channel.arrays[1], arrived)
            if machine.cuda:
                machine.cuda.stream.launch_host_func(time.sleep, _CUDA_DELAY)
            _copy(to_send, channel.arrays[0])
            channel.publish(0)
        channel.load(0, target)

        returned = target.read()
        _compare(to_numpy(arrived), there, "from GL to arrays")
        _compare(returned, back, "from arrays to GL")
        check_gl("the trial transfer")


def _copy(source: Array, target: Array) -> None:
    """Copy bytes on the current stream without a kernel, which would have to be compiled."""
    if isinstance(target, np.ndarray):
        target[...] = source
    else:
        target.data.copy_from_device_async(source.data, source.nbytes)


def _compare(got: np.ndarray, expected: np.ndarray, way: str) -> None:
    if wrong := np.count_nonzero(got != expected):
        raise MachineError(f"the trial transfer {way} gave {wrong} wrong bytes of {expected.size}")
