"""`--each` over 200 photos with a look, beside reading and writing them."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from _footage import texture
from harness import HD, Row, seconds

COUNT = 200
LOOK = {
    "graded": {"type": "adjust", "input": "photo", "exposure": 0.3, "contrast": 1.1, "saturation": 1.2},
    "look": {"type": "text", "input": "graded", "text": "${file.stem}", "position": ["50%", "90%"]},
}
COMMAND = """
import atexit
from crossframe.cli import main
atexit.register(lambda: print(open('/proc/self/status').read().partition('VmHWM:')[2].split()[0]))
main()
"""


def make_photos(folder: Path) -> list[Path]:
    """Two megapixels each. Every third is upright."""
    folder.mkdir()
    paths = [folder / f"{number:03}.jpg" for number in range(COUNT)]
    for number, path in enumerate(paths):
        photo = texture(*HD)[number:, number:][: HD[1], : HD[0]]
        Image.fromarray(photo if number % 3 else np.rot90(photo)).save(path, quality=90)
    return paths


def with_each(folder: Path, nodes: dict[str, object], pattern: str = "*") -> tuple[float, float]:
    """Microseconds a photo, with the device's start and the compiling, and the peak of host memory in MiB."""
    out = {"type": "write", "input": [*nodes, "photo"][len(nodes) - 1], "path": "out/${file.name}", "quality": 90}
    file = {"vars": {"file": None}, "nodes": {"photo": {"type": "read", "path": "${file}"}, **nodes, "out": out}}
    (folder / "look.yaml").write_text(json.dumps(file))
    flags = "render", "look.yaml", "--each", f"file=photos/{pattern}.jpg", "--json"
    done = subprocess.run([sys.executable, "-c", COMMAND, *flags], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    summary, kilobytes = map(json.loads, done.stdout.splitlines())
    return summary["seconds"] / summary["rendered"] * 1e6, kilobytes / 1024


def with_pillow(paths: list[Path], out: Path) -> None:
    for path in paths:
        with Image.open(path) as photo:
            photo.save(out / path.name, quality=90)


def run() -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        paths = make_photos(folder / "photos")
        few = with_each(folder, LOOK, "0[0-3]?")
        looked = with_each(folder, LOOK)
        for path in paths[::50]:
            before, after = (np.asarray(Image.open(each), float) for each in (path, folder / "out" / path.name))
            assert before.shape == after.shape and 5 < after.mean() - before.mean() < 25
        plain = with_each(folder, {})
        pillow = seconds(lambda: with_pillow(paths, folder / "out")) / COUNT * 1e6
    work, unit = f"{COUNT} photos through a look", "µs a photo"
    return [
        Row(work, "reading and writing them", looked[0], plain[0], unit, at_least=1 / 1.5),
        Row(work, "a Pillow loop that reads and writes them", looked[0], pillow, unit),
        Row("Its peak memory", "40 photos", looked[1], few[1], "MiB", at_least=1 / 1.1),
    ]
