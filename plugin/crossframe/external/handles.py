"""Handles from another API. The caller's handle always stays the caller's: a driver that takes an fd gets a copy."""

from __future__ import annotations

import contextlib
import operator
import os
import stat
import sys
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from ..errors import MachineError, UsageError, suggest

OPAQUE_FD = "opaque-fd"
WINDOWS = sys.platform == "win32"


def whole_number(value: Any, what: str, least: int, most: int = 2**63 - 1) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        number = None
    if number is None or isinstance(value, bool) or not least <= number <= most:
        bounds = f"at least {least}" if most >= 2**63 - 1 and (number or 0) <= most else f"from {least} to {most}"
        raise UsageError(f"{what} must be a whole number, {bounds}, not {value!r}")
    return number


@dataclass(frozen=True)
class Handle:
    kind: str
    value: int

    @classmethod
    def checked(cls, value: Any, kind: str, kinds: Collection[str]) -> Handle:
        """`value` is a number, or a ctypes object that holds one, such as a `HANDLE`."""
        if not isinstance(kind, str) or kind not in kinds:
            raise UsageError(f"there is no kind of handle {kind!r}", fix=suggest(str(kind), kinds, "kinds"))
        value = getattr(value, "value", value)
        if (kind == OPAQUE_FD) == WINDOWS:
            raise MachineError(
                f"'{kind}' handles {'do not exist' if WINDOWS else 'exist only'} on Windows",
                fix=f"Give `kind`, one of: {', '.join(other for other in kinds if (other == OPAQUE_FD) != WINDOWS)}.",
            )
        if kind != OPAQUE_FD:
            return cls(kind, whole_number(value, "an NT handle", 1))
        fd = whole_number(value, "an fd", 0, 2**31 - 1)
        try:
            mode = os.fstat(fd).st_mode
        except OSError:
            raise UsageError(
                f"fd {fd} is not open",
                fix="Close it only after the import. An fd's number means nothing in another process: "
                "pass it there with socket.send_fds.",
            ) from None
        # A driver would read from these, and wait for ever.
        if stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) or os.isatty(fd):
            raise UsageError(
                f"fd {fd} is a pipe, a socket or a terminal",
                fix="Give the fd from vkGetMemoryFdKHR or vkGetSemaphoreFdKHR.",
            )
        return cls(kind, fd)

    @contextlib.contextmanager
    def for_import(self) -> Iterator[int]:
        """What to give the driver. Drivers take an fd when the import succeeds, and never take an NT handle."""
        if self.kind != OPAQUE_FD:
            yield self.value
            return
        fd = os.dup(self.value)
        try:
            yield fd
        except MachineError:
            with contextlib.suppress(OSError):  # some drivers close it whatever happens
                os.close(fd)
            raise

    def __str__(self) -> str:
        return f"fd {self.value}" if self.kind == OPAQUE_FD else f"the {self.kind} handle {self.value:#x}"
