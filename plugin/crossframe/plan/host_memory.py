"""How much host memory this process may still take."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path

_MEMBERSHIP, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_LAYOUTS = {
    "": ("memory.max", "memory.current", "inactive_file", "active_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file", "total_active_file"),
}
"""For cgroups of version 2 and 1: the files of the limit and the use, and the counts of cache that can be dropped."""


def free_host_memory() -> int:
    """What the machine has available, or less under a container's limit, which psutil does not know."""
    import psutil

    return min([psutil.virtual_memory().available, *_room_in_groups()])


def _room_in_groups() -> Iterator[int]:
    for line in _MEMBERSHIP.read_text(encoding="utf-8").splitlines() if _MEMBERSHIP.exists() else ():
        _, controller, group = line.split(":", 2)
        if controller in _LAYOUTS:
            limit, used, *cache = _LAYOUTS[controller]
            for name in (Path(group), *Path(group).parents):  # a container sees its own group as the root
                folder = _GROUPS / controller / name.relative_to("/")
                with contextlib.suppress(OSError, ValueError):  # no such group here, or a limit of "max"
                    room = int((folder / limit).read_bytes()) - int((folder / used).read_bytes())
                    yield max(room + _counts(folder / "memory.stat", cache), 0)


def _counts(file: Path, names: list[str]) -> int:
    rows = map(str.split, file.read_text(encoding="utf-8").splitlines() if file.exists() else ())
    return sum(int(count) for name, count in rows if name in names)
