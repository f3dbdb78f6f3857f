"""The whole command for one frame, beside the release. Neither is timed in its first run, which fills the caches."""

from __future__ import annotations

import functools
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from _release import RELEASE, TODAY, environment, released
from crossframe.media import read_image
from harness import Row, medians, seconds

NODES = {
    "picture": {"type": "test_pattern"},
    "graded": {"type": "adjust", "input": "picture", "exposure": 0.3},
    "glow": {"type": "bloom", "input": "graded"},
    "out": {"type": "write", "input": "glow", "path": "out.png"},
}


def render(code: Path, folder: Path) -> float:
    """Milliseconds from the start of the process to its end."""
    folder.mkdir(exist_ok=True)
    (folder / "one.yaml").write_text(json.dumps({"size": "1920x1080", "frames": 1, "nodes": NODES}))
    (folder / "out.png").unlink(missing_ok=True)
    command = [sys.executable, "-m", "crossframe", "render", "one.yaml"]
    return 1e3 * seconds(
        lambda: subprocess.run(command, cwd=folder, env=environment(code), check=True, capture_output=True)
    )


def run(rounds: int = 5) -> list[Row]:
    with released() as release, tempfile.TemporaryDirectory() as temporary:
        codes = {"today": TODAY, "release": release}
        taken = medians(
            {name: functools.partial(render, code, Path(temporary, name)) for name, code in codes.items()}, rounds
        )
        ours, theirs = (read_image(Path(temporary, name, "out.png"))[0].astype(int) for name in codes)
    if ours.shape != theirs.shape or abs(ours - theirs).max() > 1:
        raise AssertionError("the picture is not the release's")
    work = "The command for one frame through `adjust` and `bloom` to PNG"
    return [Row(work, f"release {RELEASE}", taken["today"], taken["release"], "ms", at_least=1.6)]
