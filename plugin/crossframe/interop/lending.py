"""One `map` block of a bridge: GL's turn, the caller's, and GL's again, with one hand-over for all that is lent."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

from ..gl.caller import CallerContext
from .carriers import ByShader, ByTransfer, Carrier, Foreign
from .channel import Handover
from .machine import Machine
from .mapping import any_stream, guarded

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
    callers_stream: Any = device and device.xp.cuda.get_current_stream(device.ordinal)
    with device.current() if device else _NOTHING:
        with _gl_turn(context, kinds):
            for foreign, carrier, reads, _ in loans:
                foreign.check()
                carrier.send(reads)
        with Handover(machine, list({loan.carrier.channel: None for loan in loans})).to_arrays():
            values = [loan.carrier.arrive(loan.reads) for loan in loans]
            # The block starts on the caller's own stream, and may use any other.
            with (
                any_stream(device),
                callers_stream if device else _NOTHING,
                guarded(values, [loan.writes for loan in loans]) as lent,
            ):
                yield lent[0] if len(lent) == 1 else tuple(lent)
            for loan in loans:
                if loan.writes:
                    loan.carrier.depart()
        with _gl_turn(context, kinds):
            for foreign, carrier, _, writes in loans:
                if writes:
                    foreign.check()
                    carrier.receive()


def _gl_turn(context: CallerContext, kinds: set[Any]) -> AbstractContextManager[None]:
    """Guard the caller's GL state during copies. With nothing to copy there are only queries, which need no guard."""
    if ByTransfer in kinds or ByShader in kinds:
        return context.for_copies(transfers=ByTransfer in kinds)
    context.reclaim()
    return _NOTHING
