"""`Kept`: things that are slow to make, such as models, and so outlive the nodes that made them."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

from .values import same


@dataclass(eq=False)
class _Entry:
    name: str
    key: Any
    value: Any
    close: Callable[[Any], object] | None
    users: weakref.WeakSet[Any] = field(default_factory=weakref.WeakSet)


class Kept:
    """For each name, the thing of the latest key stays. One of an earlier key stays only while it has a user."""

    def __init__(self) -> None:
        self._entries: list[_Entry] = []
        """The latest is last."""

    def take(self, name: str, key: Any, make: Callable[[], Any], close: Any, user: object) -> Any:
        entry = next((each for each in self._entries if each.name == name and same(each.key, key)), None)
        if entry is None:
            self._close([each for each in self._entries if each.name == name and not each.users])
            entry = _Entry(name, key, make(), close)
        self._entries = [*(each for each in self._entries if each is not entry), entry]
        entry.users.add(user)
        return entry.value

    def leave(self, user: object) -> None:
        latest = {entry.name: entry for entry in self._entries}
        for entry in self._entries:
            entry.users.discard(user)
        self._close([entry for entry in self._entries if not entry.users and entry is not latest[entry.name]])

    def _close(self, entries: list[_Entry]) -> None:
        """All of them, even if one raises."""
        self._entries = [entry for entry in self._entries if entry not in entries]
        with ExitStack() as stack:
            for entry in entries:
                if entry.close:
                    stack.callback(entry.close, entry.value)

    def close(self) -> None:
        self._close(self._entries)
