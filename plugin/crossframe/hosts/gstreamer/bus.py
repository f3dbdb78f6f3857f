"""Putting errors and warnings on an element's bus."""

from __future__ import annotations

import functools
import threading
import traceback
import warnings
from collections.abc import Callable
from typing import Any

from gi.repository import GLib, Gst

from ...errors import CrossframeError, CrossframeWarning, PipelineError, UsageError

_working: dict[int, Any] = {}
"""For each thread, the element that it is working for."""


def reporting(element: Any, work: Callable[[], object], *, fatal: bool = True) -> bool:
    """Do the work, and say whether it succeeded. If it fails, that is an error on the bus, or else a warning."""
    _divert_warnings()
    _working[threading.get_ident()] = element
    try:
        work()
    except CrossframeError as error:
        is_input = isinstance(error, PipelineError | UsageError)
        _post(element, str(error), error.users_traceback(), fatal=fatal, is_input=is_input)
    except BaseException as error:  # nothing may pass into GStreamer's C, not even a node's sys.exit()
        _post(element, f"{type(error).__name__}: {error}", traceback.format_exc(), fatal=fatal)
    else:
        return True
    finally:
        _working.pop(threading.get_ident(), None)
    return False


def _post(element: Any, text: str, debug: str = "", *, fatal: bool, is_input: bool = False) -> None:
    code = Gst.LibraryError.SETTINGS if is_input else Gst.LibraryError.FAILED
    error = GLib.Error.new_literal(Gst.LibraryError.quark(), text, code)
    element.post_message((Gst.Message.new_error if fatal else Gst.Message.new_warning)(element, error, debug))


@functools.cache
def _divert_warnings() -> None:
    """`warnings.catch_warnings` would change the filters of the application's other threads, for every frame."""
    show = warnings.showwarning

    def divert(message: Warning | str, category: type[Warning], *place: Any, **options: Any) -> None:
        element = _working.get(threading.get_ident())
        if element is not None and issubclass(category, CrossframeWarning):
            _post(element, str(message), fatal=False)
        else:
            show(message, category, *place, **options)

    warnings.showwarning = divert  # type: ignore[assignment]
