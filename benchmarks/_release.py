"""The code of the last release, to run beside today's."""

from __future__ import annotations

import contextlib
import io
import os
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import Unavailable

RELEASE = "1e37e57"
TODAY = Path(__file__).resolve().parents[1]


@contextlib.contextmanager
def released() -> Iterator[Path]:
    """A folder with the release's `plugin` and `nodes`: the one that CROSSFRAME_RELEASE names, or one from git."""
    if named := os.environ.get("CROSSFRAME_RELEASE"):
        if not Path(named, "plugin", "crossframe").is_dir():
            raise Unavailable(f"CROSSFRAME_RELEASE names {named}, which has no plugin/crossframe")
        yield Path(named).resolve()
        return
    try:
        archive = subprocess.check_output(["git", "archive", RELEASE, "plugin", "nodes"], cwd=TODAY)
    except (OSError, subprocess.CalledProcessError):
        raise Unavailable(f"git cannot give release {RELEASE}: name a folder with it in CROSSFRAME_RELEASE") from None
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
        yield Path(folder)


def environment(root: Path) -> dict[str, str]:
    """For a process that is to import Crossframe from this folder, which may be `TODAY`."""
    paths = str(root / "plugin"), str(root / "nodes"), os.environ.get("PYTHONPATH")
    return {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, paths))}
