"""glTF, GLB and OBJ files, through trimesh."""

from __future__ import annotations

import io
import os
import warnings
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from crossframe import CrossframeWarning, MachineError, PipelineError

from ._camera import normal_matrix
from ._repairs import gltf_bytes, obj_bytes, plain_text
from ._submesh import Numbers, Submesh, to_linear

_KINDS = ("gltf", "glb", "obj")
_EXPORT_AGAIN = "Check that the file is whole, or export it again."
_PAST_THE_END = "has an index past its last vertex"


class _Neighbours:
    """Gives trimesh the files that a model names, and notes them: it passes over a missing one in silence."""

    def __init__(self, model: Path) -> None:
        self.file_name = model.name
        self.found: list[Path] = []
        self.missing: list[str] = []
        self._folder = model.parent

    def get(self, name: str) -> bytes:
        spelled = name.strip().replace("\\", "/")
        # glTF escapes names as in a URL. Exporters often write a path of their own machine, with the file beside.
        for candidate in (spelled, unquote(spelled), spelled.rpartition("/")[2]):
            if os.path.isfile(path := self._folder / candidate):
                self.found.append(path)
                return plain_text(path).encode() if path.suffix.lower() == ".mtl" else path.read_bytes()
        self.missing.append(name)
        raise FileNotFoundError(name)

    __getitem__ = get


def load_model(path: Path) -> tuple[list[Submesh], list[Path]]:
    """The parts of a file, each placed as its node hierarchy says, and the other files that were read."""
    kind = path.suffix.lower().removeprefix(".")
    if kind not in _KINDS:
        raise PipelineError(f"{path} is no glTF, GLB or OBJ file", fix="Export the model as .glb.")
    try:
        import PIL  # noqa: F401  (without it trimesh leaves the materials out)
        import trimesh
    except ImportError as error:
        raise MachineError(
            f"reading models needs trimesh: {error}", fix="Install the extra `mesh`: pip install '.[mesh]'"
        ) from None
    neighbours = _Neighbours(path)
    try:
        data = obj_bytes(path) if kind == "obj" else gltf_bytes(path, binary=kind == "glb")
        options = {"split_objects": True} if kind == "obj" else {}
        scene = trimesh.load_scene(io.BytesIO(data), kind, neighbours, process=False, **options)
        parts = _parts(scene, path, kind)
    except PipelineError:
        raise
    except Exception as error:  # trimesh has no error of its own
        if isinstance(error, FileNotFoundError) and neighbours.missing:
            raise PipelineError(f"{path} needs '{neighbours.missing[-1]}'", fix="Put that file beside it.") from None
        cause = _PAST_THE_END if kind == "obj" and isinstance(error, IndexError) else "cannot be read"
        raise PipelineError(f"{path} {cause} ({type(error).__name__}: {error!s:.200})", fix=_EXPORT_AGAIN) from None
    if not any(np.ptp(part.positions, axis=0).any() for part in parts):
        raise PipelineError(f"the mesh is empty: {path} has no triangles to draw", fix=_EXPORT_AGAIN)
    for name in dict.fromkeys(neighbours.missing):
        warnings.warn(CrossframeWarning(f"{path} is drawn without '{name}', which is not there"), stacklevel=1)
    return parts, neighbours.found


def _parts(scene: Any, path: Path, kind: str) -> list[Submesh]:
    parts = []
    textures: dict[int, Numbers] = {}
    nodes = list(scene.graph.nodes_geometry)
    for node in nodes[::-1] if kind == "obj" else nodes:  # trimesh reads an OBJ file from its end
        matrix, name = scene.graph[node]
        mesh = scene.geometry[name]
        if not len(getattr(mesh, "faces", ())):
            continue
        positions, triangles = np.asarray(mesh.vertices), np.asarray(mesh.faces)
        if triangles.max() >= len(positions) or triangles.min() < 0:
            raise PipelineError(
                f"{path} {_PAST_THE_END}: '{name}' has {len(positions)} vertices and the index {triangles.max()}",
                fix=_EXPORT_AGAIN,
            )
        if not (np.isfinite(positions).all() and np.isfinite(matrix).all()):
            raise PipelineError(f"'{name}' in {path} has a vertex that is no finite number", fix=_EXPORT_AGAIN)
        is_primitive = mesh.metadata.get("from_gltf_primitive")
        part = Submesh(
            positions @ matrix[:3, :3].T + matrix[:3, 3],
            triangles,
            name=str(scene.graph.transforms.parents[node] if is_primitive else node),
        )
        # `vertex_normals` would make up smooth ones where the file has none, even for a cube.
        if "vertex_normals" in mesh._cache:
            part.normals = np.asarray(mesh.vertex_normals) @ normal_matrix(matrix).T
        _paint(part, mesh.visual, kind, textures)
        parts.append(part)
    return parts


def _paint(part: Submesh, visual: Any, kind: str, textures: dict[int, Numbers]) -> None:
    colours = visual.vertex_colors if visual.kind == "vertex" else getattr(visual, "vertex_attributes", {}).get("color")
    if colours is not None:
        unit = colours[:, :3] / (np.iinfo(colours.dtype).max if colours.dtype.kind == "u" else 1)
        part.vertex_colours = to_linear(unit) if kind == "obj" else unit
    if visual.kind != "texture":
        return
    material = visual.material
    if visual.uv is not None and len(visual.uv) == len(part.positions):
        part.uvs = np.asarray(visual.uv)[:, :2]
    if kind == "obj":
        # trimesh makes up a grey image for a file with no material. Beside a texture, exporters write any `Kd`.
        image = material.image if getattr(material.image, "format", None) else None
        factor = material.diffuse if image is None and "kd" in material.kwargs else None
    else:
        image = material.baseColorTexture
        factor = [255] * 3 if material.baseColorFactor is None else material.baseColorFactor
    if factor is not None:
        part.colour = np.array(factor[:3]) / 255
    if image is not None and part.uvs is not None:
        if id(image) not in textures:
            textures[id(image)] = np.asarray(image.convert("RGBA"))
        part.texture = textures[id(image)]
