"""One `map` block of a bridge: GL's turn, the caller's, and GL's again, with one hand-over for all that is lent."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numpy as np

from ..cuda import Device
from ..gl.caller import CallerContext
from .carriers import Carrier, Foreign, Passed, Piped
from .channel import Handover
from .machine import Machine

_NOTHING = nullcontext()


class Loan(NamedTuple):
    foreign: Foreign
    carrier: Carrier
    reads: bool
    writes: bool


def lend(machine: Machine, context: CallerContext, loans: Sequence[Loan]) -> Iterator[Any]:
    """Yields once, for the caller's block. If that raises, no copy is written back."""
    device = machine.cuda
    kinds = {type(loan.carrier) for loan in loans}
    callers_stream = device and device.xp.cuda.get_current_stream(device.ordinal)
    with device.current() if device else _NOTHING:
        with _gl_turn(context, kinds):
            for foreign, carrier, reads, _ in loans:
                foreign.check()
                carrier.send(reads)
        with Handover(machine, list({loan.carrier.channel: None for loan in loans})).to_arrays():
            values = [loan.carrier.arrive(loan.reads) for loan in loans]
            yield from _on_gpu(device, callers_stream, values) if device else _on_cpu(loans, values)
            for loan in loans:
                if loan.writes:
                    loan.carrier.depart()
        with _gl_turn(context, kinds):
            for foreign, carrier, _, writes in loans:
                if writes:
                    foreign.check()
                    carrier.receive()


def _gl_turn(context: CallerContext, kinds: set[Any]) -> AbstractContextManager[None]:
    """With nothing to copy there are only queries, which no state bears on."""
    if Piped in kinds or Passed in kinds:
        return context.for_copies(transfers=Piped in kinds)
    context.reclaim()
    return _NOTHING


def _on_gpu(device: Device, stream: Any, values: list[Any]) -> Iterator[Any]:
    """The block starts on the caller's own stream, and may use any other."""
    device.join_streams()
    try:
        with stream:
            yield _one_or_all(values)
    finally:
        device.join_streams()


def _on_cpu(loans: Sequence[Loan], values: list[Any]) -> Iterator[Any]:
    """NumPy can refuse a write that would be lost: one to a `read` mapping, or after the block."""
    views: list[np.ndarray[Any, Any]] = [value.view() for value in values]
    for view, loan in zip(views, loans, strict=True):
        view.flags.writeable = loan.writes
    try:
        yield _one_or_all(views)
    finally:
        for view in views:
            view.flags.writeable = False


def _one_or_all(values: list[Any]) -> Any:
    return values[0] if len(values) == 1 else tuple(values)
