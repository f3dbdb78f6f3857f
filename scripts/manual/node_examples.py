"""The examples in the built-in nodes' docstrings: as files, and as the pictures of the node reference."""

import io
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

import crossframe
from crossframe.node.registry import registry
from crossframe.spec import reference, yaml

SIZE = "320x180"
"""The size at which the examples are drawn."""

_NO_PICTURE = {"read", "write", "input", "osc", "external", "alias", "receive", "model", "tensor", "discard"}
"""Types that need something from outside the example, or whose work cannot be seen."""
_MOST_BYTES = 15_000
_WIDTH, _HEIGHT, _GAP, _LABEL = 648, 180, 8, 18


def built_in_types() -> dict[str, type[crossframe.Node[Any]]]:
    types = sorted(registry().types.items())
    return {name: kind for name, kind in types if kind.__module__.startswith("crossframe_nodes.")}


def nodes_of(type_name: str) -> dict[str, dict[str, Any]]:
    """What a type's example has under `nodes:`."""
    data, _ = yaml.parse(reference.docstring(registry().find(type_name)).example, f"the example of {type_name}")
    return data["nodes"]


def own_node(type_name: str) -> str:
    """The name of the first node of that type in the type's example."""
    return next(name for name, node in nodes_of(type_name).items() if node["type"] == type_name)


def save(type_name: str, folder: Path) -> Path:
    """Write a type's example and the files that come with it. Gives the pipeline file."""
    docstring = reference.docstring(registry().find(type_name))
    for name, text in {"example.yaml": docstring.example, **docstring.files}.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder / "example.yaml"


def has_picture(type_name: str) -> bool:
    return not any(node["type"] in _NO_PICTURE for node in nodes_of(type_name).values())


def first_input(node: dict[str, Any]) -> str | None:
    """The first link of an entry under `nodes:`, unless its inputs go by name."""
    inputs = node.get("inputs")
    return inputs[0] if isinstance(inputs, list) else node.get("input")


def picture(type_name: str) -> bytes:
    """A JPEG of the example's last node: four frames if it has a length, and otherwise one, beside the input."""
    nodes = nodes_of(type_name)
    last = list(nodes)[-1]
    own = own_node(type_name)
    with (
        tempfile.TemporaryDirectory() as folder,
        crossframe.open_pipeline(save(type_name, Path(folder)), set={"size": SIZE}) as pipeline,
    ):
        frames = list(pipeline.frames(last))
        if len(frames) > 1:
            chosen = [frames[(len(frames) - 1) * step // 3] for step in range(4)]
            panels = {f"{last}, frame {frame.index}": frame for frame in chosen}
        else:
            before = first_input(nodes[own]) or own
            panels = {before: next(pipeline.frames(before)), last: frames[0]}
    sheet = _row(
        {label: _flattened(frame) for label, frame in panels.items() if isinstance(frame.image, crossframe.Image)}
    )
    for quality in range(85, 0, -5):
        sheet.save(file := io.BytesIO(), "JPEG", quality=quality, optimize=True)
        if file.tell() <= _MOST_BYTES:
            break
    return file.getvalue()


def _flattened(frame: crossframe.RenderedFrame) -> Image.Image:
    """The values as they are stored, over a checkerboard where they are transparent."""
    values = np.clip(crossframe.to_numpy(frame.array) / frame.image.format.full_scale, 0, 1)
    top = Image.fromarray(np.uint8(values * 255 + 0.5)).convert("RGBA")
    y, x = np.indices(values.shape[:2]) // 16
    board = Image.fromarray(np.uint8(110 + 30 * ((x + y) % 2))).convert("RGBA")
    return Image.alpha_composite(board, top)


def _row(panels: dict[str, Image.Image]) -> Image.Image:
    """The panels from left to right, each above its label."""
    for panel in panels.values():
        panel.thumbnail(((_WIDTH + _GAP) // len(panels) - _GAP, _HEIGHT))
    width = sum(panel.width + _GAP for panel in panels.values()) - _GAP
    height = max(panel.height for panel in panels.values())
    sheet, left = Image.new("RGB", (width, height + _LABEL), "white"), 0
    for label, panel in panels.items():
        sheet.paste(panel, (left, height - panel.height))
        ImageDraw.Draw(sheet).text((left + 2, height + 1), label, "black", ImageFont.load_default(13))
        left += panel.width + _GAP
    return sheet
