"""The `visual` fixture: any renderer's pictures, or any arrays, against baselines."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from ..arrays import as_array, namespace
from ..errors import UsageError
from .baselines import baselines_in, file_name, folder_for, own_folder, unused
from .checker import Checker
from .limits import ArrayLimits, Limits, parse_array_limits, parse_limits
from .pictures import Picture, as_picture
from .pytest_items import accept_command, as_typed, findings
from .results import Result
from .values import Sample, as_values


@dataclass
class _Rehearsal:
    running: bool = True
    samples: dict[str, Sample] = field(default_factory=dict)


_REHEARSAL = pytest.StashKey[_Rehearsal]()


def rehearse(item: pytest.Item) -> None:
    """Run a test once unseen, with fresh fixtures, so that an update has a second render to agree with."""
    from _pytest.runner import runtestprotocol

    rehearsal = item.stash[_REHEARSAL] = _Rehearsal()
    # With the parent as what comes next, only the test's own fixtures are torn down.
    runtestprotocol(item, log=False, nextitem=item.parent)  # type: ignore[arg-type]
    rehearsal.running = False


class Visual:
    """Baselines live beside the test's module, in `baselines/<module>/<test>/`."""

    def __init__(self, item: pytest.Item) -> None:
        self._item = item
        self._test = item.nodeid.partition("::")[2]
        self._folder = folder_for(item.path, self._test.replace("::", "."))
        self._rehearsal = item.stash.get(_REHEARSAL, _Rehearsal(running=False))
        self._names: set[str] = set()
        self._used: set[Path] = set()

    def check(
        self,
        picture: Any,
        name: str = "picture",
        *,
        renderer: str | None = None,
        renderers: Sequence[str] = (),
        **limits: Any,
    ) -> None:
        """Fail the test unless the picture agrees with its baseline.

        `picture` is an array or tensor with the channels last, an image file's path, or a 2D texture of the current
        GL context: its id, or a ModernGL texture. `name` tells several pictures of one test apart. `renderer` says
        what made the picture, and `renderers` lists parts of such names that have baselines of their own. The other
        keywords are the fields of `Limits`.
        """
        __tracebackhide__ = True
        self._check(lambda: _take(picture), name, renderer, renderers, parse_limits(limits))

    def check_array(
        self,
        array: Any,
        name: str = "array",
        *,
        renderer: str | None = None,
        renderers: Sequence[str] = (),
        **limits: Any,
    ) -> None:
        """As `check`, for what is compared as numbers: an array or tensor of any shape, a number, text, a list of
        those, or the `Path` of a `.npy` file. The limits are `tolerance` and `outliers`.
        """
        __tracebackhide__ = True
        made_by = _maker(array) if hasattr(array, "__dlpack__") else "Python"
        self._check(lambda: (as_values(array), made_by), name, renderer, renderers, parse_array_limits(limits))

    def _check(
        self,
        take: Callable[[], tuple[Sample, str]],
        name: str,
        renderer: str | None,
        renderers: Sequence[str],
        allowed: Limits | ArrayLimits,
    ) -> None:
        __tracebackhide__ = True
        if name in self._names:
            raise UsageError(f"this test has already checked '{name}'", fix="Give each check its own name.")
        self._names.add(name)
        start = time.perf_counter()
        actual, made_by = take()
        if self._rehearsal.running:
            self._rehearsal.samples[name] = actual
            return

        item, stem, renderer = self._item, file_name(name), renderer or made_by
        words = [renderers] if isinstance(renderers, str) else renderers
        self._used |= {own_folder(self._folder, word, words) / stem for word in ("", *words)}
        title = self._test if name == "picture" else f"{self._test} ({name})"
        result = Result(as_typed(item, item.path), title, renderer=renderer)
        update, pictures = item.config.getoption("crossframe_update"), item.config.getoption("crossframe_report")
        folder = own_folder(self._folder, renderer, words)
        with Checker(result, folder, allowed, accept_command(item), update, bool(pictures)) as checker:
            checker.check(stem, actual)
            if name in self._rehearsal.samples:
                checker.confirm(stem, self._rehearsal.samples.pop(name))
        result.seconds = time.perf_counter() - start
        findings(item).results.append(result)
        if not result.ok:
            raise AssertionError(result.explain())

    def finish(self) -> None:
        """Note the baselines that this test did not use, and those of tests that its module no longer has."""
        item = self._item
        if self._rehearsal.running:
            return
        self._rehearsal.samples.clear()
        results = findings(item).results
        spare = unused(self._folder, self._used) if results and all(result.ok for result in results) else []
        if module := getattr(item, "module", None):
            prefixes = {name[:60] for name in vars(module)}
            for folder in self._folder.parent.glob("*"):
                if folder.name[:60].partition("[")[0].partition(".")[0] not in prefixes and folder != self._folder:
                    spare += baselines_in(folder)
        findings(item).unused += [as_typed(item, path) for path in spare]


def _take(value: Any) -> tuple[Picture, str]:
    """The picture, and the best name for what made it."""
    if isinstance(value, Integral) or hasattr(value, "glo"):
        return _read_texture(value)
    return as_picture(value), _maker(value) if hasattr(value, "__dlpack__") else "an image file"


def _maker(value: Any) -> str:
    """An array's library and device."""
    library, array = type(value).__module__.partition(".")[0], as_array(value)
    if namespace(array) is np:
        return f"{library} on the CPU"
    return f"{library} on {namespace(array).cuda.runtime.getDeviceProperties(array.device.id)['name'].decode()}"


def _read_texture(texture: Any) -> tuple[Picture, str]:
    from ..gl.api import GL, text
    from ..interop.bridge import Bridge

    # The values are wanted in host memory, so there is no reason to start CUDA.
    with Bridge(device="cpu") as bridge, bridge.texture(texture).map(access="read") as array:
        if array.shape[2:] == (2,):
            array = np.pad(array, ((0, 0), (0, 0), (0, 1)))  # blue is 0, as a shader samples it
        return as_picture(array), text(GL.glGetString(GL.GL_RENDERER))
