"""Model files as trimesh needs them. It misreads these cases without an error."""

from __future__ import annotations

import json
import re
from pathlib import Path

from crossframe import PipelineError

_HARMLESS = ("KHR_materials_", "KHR_lights_", "EXT_texture_webp")


def plain_text(path: Path) -> str:
    """An OBJ or MTL file with no comments, tabs or indents: a line that trimesh drops shifts every later index."""
    text = path.read_text(encoding="utf-8-sig", errors="replace").replace("\t", " ").replace("\\\n", " ")
    return re.sub(r"(?m)(^| +)#.*|^ +", "", text)


def obj_bytes(path: Path) -> bytes:
    """Read an OBJ file, with its indices made absolute: trimesh would count a negative one from the file's end."""
    text = plain_text(path)
    if re.search(r"(?m)^f(?: .*)? 0\b", text):
        raise PipelineError(f"{path} has a face with the index 0", fix="An OBJ file counts its vertices from 1.")
    if not re.search(r"(?m)^f .*-", text):
        return text.encode()
    counts = {"v": 0, "vt": 0, "vn": 0}

    def absolute(corner: str) -> str:
        indices = corner.split("/")
        for place, (index, count) in enumerate(zip(indices, counts.values(), strict=False)):
            if index.startswith("-"):
                indices[place] = str(range(1, count + 1)[int(index)])
        return "/".join(indices)

    lines = text.split("\n")
    for number, line in enumerate(lines):
        kind, _, rest = line.partition(" ")
        if kind in counts:
            counts[kind] += 1
        elif kind == "f":
            lines[number] = " ".join(["f", *map(absolute, rest.split())])
    return "\n".join(lines).encode()


def gltf_bytes(path: Path, *, binary: bool) -> bytes:
    """Read a glTF file without its byte order mark. One that cannot be drawn without some extension is refused."""
    data = path.read_bytes()
    if binary and not data.startswith(b"glTF"):
        raise ValueError("it does not start as a GLB file does")
    header = json.loads(data[20 : 20 + int.from_bytes(data[12:16], "little")] if binary else data)
    for name in header.get("extensionsRequired", ()):
        if not name.startswith(_HARMLESS):
            raise PipelineError(
                f"{path} needs the glTF extension {name}, which is not supported", fix="Export it again without that."
            )
    return data if binary else json.dumps(header).encode()
