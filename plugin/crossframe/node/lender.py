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
    """Calls a user's function with arrays that it may not keep, as the `python` node does.

    `name` is what errors call the function.
    """

    def __init__(self, machine: Machine, name: str) -> None:
        self._device = machine.cuda
        self._on_device = machine.xp.ndarray
        self._name = name

    def call(
        self,
        function: Callable[..., Any],
        arrays: Sequence[Array],
        keywords: Mapping[str, Any],
        use_result: Callable[[Any], None],
    ) -> None:
        """Call `function(*arrays, **keywords)`, and hand its result to `use_result`, which must not keep it.

        `arrays` may also hold lists of arrays, and text. The function may work on any CUDA stream. Raises `NodeError`
        if the function raises, or keeps one of the arrays.
        """
        device = self._device
        watched: list[weakref.ref[Any]] = []
        lent = [self._lend(array, watched) for array in arrays]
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
        for view in watched:
            if view() is not None:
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

    def _lend(self, array: Any, watched: list[weakref.ref[Any]]) -> Any:
        """The same memory as an array with no array behind it, so that every view of it keeps it alive."""
        if isinstance(array, np.ndarray):
            view = np.asarray(array.data)
        elif isinstance(array, (str, list)):
            return array if isinstance(array, str) else [self._lend(item, watched) for item in array]
        else:
            view = self._on_device(
                array.shape, array.dtype, array.data, None if array.flags.c_contiguous else array.strides
            )
        watched.append(weakref.ref(view))
        return view


def _clear_calls_from(caller: FrameType) -> None:
    """An exception that any library has stored keeps the variables of all the calls that led to it. Drop those."""
    frames = [each for each in gc.get_objects() if type(each) is FrameType and each is not caller]
    for frame in [each for each in frames if any(outer is caller for outer, _ in traceback.walk_stack(each))]:
        with contextlib.suppress(RuntimeError):  # it is still running, as this one is
            frame.clear()
