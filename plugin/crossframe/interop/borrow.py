"""A machine on the caller's GL context."""

from __future__ import annotations

from contextlib import ExitStack

from ..gl.caller import CallerContext
from .machine import Machine


def callers_machine(device: str | int, route: str | None) -> tuple[Machine, CallerContext]:
    """Borrow the context that is current now. Closing the machine gives it back."""
    with ExitStack() as undo:
        context = undo.enter_context(CallerContext())
        machine = Machine(device, route, context=context)
        undo.pop_all()
    return machine, context
