"""The user's own Python: naming it in a file, loading it, and lending it arrays."""

from __future__ import annotations

import contextlib
import gc
import hashlib
import importlib
import pkgutil
import sys
import time
import types
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationInfo
from pydantic_core import core_schema

from ..arrays import Array
from ..errors import CrossframeError, NodeError, PipelineError, suggest
from ..interop.machine import Machine
from .params import folder_of, require_file

_FIXES = {
    "Fraction": "`frame.time` is an exact Fraction. For arithmetic with arrays use `frame.seconds`.",
    "No module named 'cupy'": "To run with or without a GPU, use `xp = crossframe.namespace(image)`.",
    "'Frame' object has no attribute": "A frame has index, time, seconds, seed and meta. Its size is an input's shape.",
    "'Animated' object cannot be": "Annotate the parameter as `int`, and its animation is rounded.",
    "no known parent package": "Import a file beside this one by its plain name, as a script would.",
}
_FOLDERS: set[str] = set()
"""Those that were put on `sys.path` for users' code."""


@contextlib.contextmanager
def users_code(kind: type[CrossframeError], doing: str) -> Iterator[None]:
    """An exception in the block becomes the cause of one of ours, marked so that the command shows its traceback."""
    try:
        yield
    except (Exception, SystemExit) as error:
        fix = next((fix for sign, fix in _FIXES.items() if sign in str(error)), None)
        wrapped = kind(f"{doing} raised {type(error).__name__}: {error}", fix=fix)
        wrapped.show_cause = True
        raise wrapped from error


@dataclass(frozen=True)
class UserCode:
    """A parameter type for `effects.py:edges` or `package.module:edges`. A dict pipeline may give the object itself."""

    name: str
    home: Path | str | Callable[..., Any]
    folder: Path | None = None
    """Its imports also look here."""

    def load(self, node: str) -> Any:
        """The function or class. A file is run anew for each node, so that nodes share no globals."""
        if callable(self.home):
            return self.home
        if self.folder:
            _import_from(self.folder)
        with users_code(PipelineError, f"loading {self.home}"):
            module = importlib.import_module(self.home) if isinstance(self.home, str) else _run_file(self.home, node)
        found = getattr(module, self.name, None)
        if not callable(found):
            known = [name for name, value in vars(module).items() if callable(value) and not name.startswith("_")]
            raise PipelineError(f"{self.home} has no function or class '{self.name}'", fix=suggest(self.name, known))
        return found

    @classmethod
    def _validate(cls, value: Any, info: ValidationInfo) -> UserCode:
        if isinstance(value, UserCode):
            return value
        if callable(value):
            return cls(getattr(value, "__name__", type(value).__name__), value)
        home, _, name = str(value).rpartition(":")
        if not home or not name.strip().isidentifier():
            raise ValueError("expected a file and a name, as in effects.py:edges")
        if home.lower().endswith(".py") or not all(part.isidentifier() for part in home.split(".")):
            file = require_file(folder_of(info).resolve(home, like=value), info)
            return cls(name.strip(), file, file.parent)
        return cls(name.strip(), home, folder_of(info).resolve("", like=value))

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> core_schema.CoreSchema:
        return core_schema.with_info_plain_validator_function(
            cls._validate, json_schema_input_schema=core_schema.str_schema()
        )


def _import_from(folder: Path) -> None:
    """Let code import the files in its folder, as a script can, and not get another pipeline's of the same names."""
    if str(folder) in sys.path and str(folder) not in _FOLDERS:
        return
    others = _FOLDERS - {str(folder)}
    _FOLDERS.add(str(folder))
    installed = [entry for entry in sys.path if entry not in _FOLDERS]
    sys.path[:] = [*installed, str(folder), *(entry for entry in sys.path if entry in others)]
    for own in pkgutil.iter_modules([str(folder)] if others else []):
        file = getattr(sys.modules.get(own.name), "__file__", None)
        if file and str(Path(file).parents[Path(file).stem == "__init__"]) in others:
            for name in [name for name in sys.modules if name.partition(".")[0] == own.name]:
                del sys.modules[name]


def _run_file(path: Path, node: str) -> types.ModuleType:
    module = types.ModuleType(f"{path.stem}_{hashlib.blake2s(ascii((path, node)).encode(), digest_size=4).hexdigest()}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module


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
        """`use_result` must not keep the result, which may be a view of what was lent."""
        lent = [self._new_view(array) for array in arrays]
        watched = [weakref.ref(view) for view in lent]
        if self._device:
            self._device.join_streams()
        with users_code(NodeError, self._name), self._device.stream if self._device else contextlib.nullcontext():
            result = function(*lent, **keywords)
        if self._device:
            self._device.join_streams()
        use_result(result)
        del lent, result
        for pause in (0, 0.05, 0.2):  # garbage may hold a view, and so, for a moment, may a sampling profiler
            if all(view() is None for view in watched):
                return
            time.sleep(pause)
            gc.collect()
        if any(view() is not None for view in watched):
            raise NodeError(
                f"{self._name} kept its input, or a view of it, which is only lent for the call",
                fix="Keep a copy instead: image.copy().",
            )

    def _new_view(self, array: Array) -> Array:
        """The same memory as an array with no array behind it, so that every view of it keeps it alive."""
        if self._device:
            return self._device.xp.ndarray(array.shape, array.dtype, array.data, array.strides)
        return np.asarray(memoryview(array))
