"""`Lender`: calling the user's code with arrays that belong to the engine."""

from __future__ import annotations

import contextlib
import gc
import sys
import time
import traceback
import weakref
from collections.abc import Callable, Mapping, Sequence
from types import FrameType
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import NodeError
from ..interop.machine import Machine
from .code import users_code

_NOTHING = contextlib.nullcontext()


class Lender:
    """Calls the user's code with arrays that it may not keep, whatever streams it works on."""

    def __init__(self, machine: Machine, name: str) -> None:
        self._device = machine.cuda
        self._name = name

    def call(
        self,
        function: Callable[..., Any],
        arrays: Sequence[Array],
        keywords: Mapping[str, Any],
        use_result: Callable[[Any], None],
    ) -> None:
        """`arrays` may hold lists of arrays, and text. `use_result` must not keep the result, which may view them."""
        device, lent = self._device, list(map(self._new_view, arrays))
        watched = [
            weakref.ref(view)
            for each in lent
            for view in (each if type(each) is list else [each])
            if hasattr(view, "shape")
        ]
        if device:
            device.join_streams()
        try:
            with device.stream if device else _NOTHING:
                result = function(*lent, **keywords)
        except (Exception, SystemExit):
            with users_code(NodeError, self._name):  # entering it for every call would cost microseconds
                raise
        if device:
            device.join_streams()
        use_result(result)
        del lent, result
        if any(view() is not None for view in watched):
            self._find_keeper(watched)

    def _find_keeper(self, watched: Sequence[Callable[[], Any]]) -> None:
        for pause in (0, 0.05, 0.2):  # garbage may hold a view, and so, for a moment, may a sampling profiler
            if all(view() is None for view in watched):
                return
            time.sleep(pause)
            gc.collect()
            if any(view() is not None for view in watched):
                _clear_calls_from(sys._getframe(1))
        if any(view() is not None for view in watched):
            raise NodeError(
                f"{self._name} kept its input, or a view of it, which is only lent for the call",
                fix="Keep a copy instead: image.copy().",
            )

    def _new_view(self, array: Array) -> Array:
        """The same memory as an array with no array behind it, so that every view of it keeps it alive."""
        if isinstance(array, np.ndarray):
            return np.asarray(array.data)
        if self._device and isinstance(array, self._device.xp.ndarray):
            return self._device.xp.ndarray(array.shape, array.dtype, array.data, array.strides)
        return list(map(self._new_view, array)) if type(array) is list else array


def _clear_calls_from(caller: FrameType) -> None:
    """An exception that any library has stored keeps the variables of all the calls that led to it. Drop those."""
    frames = [each for each in gc.get_objects() if type(each) is FrameType and each is not caller]
    for frame in [each for each in frames if any(outer is caller for outer, _ in traceback.walk_stack(each))]:
        with contextlib.suppress(RuntimeError):  # it is still running, as this one is
            frame.clear()
