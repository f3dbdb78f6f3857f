"""What a new pipeline or a new node starts from. The texts are in the folder `starters`."""

from __future__ import annotations

import itertools
import os
import re
from pathlib import Path
from typing import Any

from ..messages import Refusal

_FOLDER = Path(__file__).parents[1] / "starters"
_PIPELINES = ("shader", "footage", "python", "empty")
_FOR_NODES: dict[str, dict[str, Any]] = {
    "shader": {"file": "ripple.glsl"},
    "python": {"function": "effects.py:posterize"},
    "kernel": {"file": "brighten.cu", "function": "brighten", "params": {"gain": 1.5}, "cpu": "brighten.py:brighten"},
    "graph": {"file": "look.yaml"},
    "text": {"text": "Hello"},
}
_FILE = re.compile(r"\b[a-z]+\.(?:glsl|py|cu|yaml)\b")


def summaries() -> list[dict[str, str]]:
    """Each starting point's first line is a comment with its title and what it is."""
    lines = ((name, _read(f"{name}.yaml").partition("\n")[0].removeprefix("# ")) for name in _PIPELINES)
    return [
        {"name": name, "title": line.partition(": ")[0], "summary": line.partition(": ")[2]} for name, line in lines
    ]


def for_pipeline(name: str, folder: Path, stem: str) -> tuple[str, dict[Path, bytes]]:
    """Its text, and the files that go with it."""
    if name not in _PIPELINES:
        raise Refusal(f"There is no starting point '{name}'.")
    files: dict[Path, bytes] = {}
    text = _with_files(_read(f"{name}.yaml").partition("\n")[2], folder, files)
    return text.replace("out/NAME", f"out/{_plain(stem)}"), files


def for_node(type: str, name: str, folder: Path, *, has_input: bool) -> tuple[dict[str, Any], dict[Path, bytes]]:
    """The keys without which it could not run, and the files that those name."""
    keys = {"path": f"out/{name}.mp4"} if type == "write" else _FOR_NODES.get(type, {})
    if type == "shader" and not has_input:
        keys = {"file": "plasma.glsl"}
    files: dict[Path, bytes] = {}
    return {key: _with_files(it, folder, files, name) if isinstance(it, str) else it for key, it in keys.items()}, files


def _with_files(text: str, folder: Path, files: dict[Path, bytes], stem: str | None = None) -> str:
    """Add each file that the text names, under a name that no file has."""

    def add(match: re.Match[str]) -> str:
        source = Path(match[0])
        names = (f"{stem or source.stem}{f'_{n}' * (n > 1)}{source.suffix}" for n in itertools.count(1))
        name = next(name for name in names if not os.path.lexists(folder / name))
        files[folder / name] = _read(match[0]).encode()
        return name

    return _FILE.sub(add, text)


def _plain(name: str) -> str:
    return re.sub(r"[^\w-]+", "_", name)


def _read(name: str) -> str:
    return (_FOLDER / name).read_text(encoding="utf-8")
