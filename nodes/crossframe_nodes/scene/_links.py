"""The inputs of a `mesh`: links that give an object its vertices or its texture."""

from __future__ import annotations

import math
from typing import NamedTuple

from crossframe import Image, NodeContext, suggest

from ._geometry import Geometry
from ._params import Entry, MeshParams

MAX_TEXTURES = 8


class Links(NamedTuple):
    """By the number of the object, the position of the input."""

    vertices: dict[int, int]
    textures: dict[int, int]


def find_links(ctx: NodeContext, params: MeshParams, geometry: Geometry) -> Links:
    """Inputs are called `vertices` and `texture`, with the object's name and a dot before that if there are several."""
    entries, links = list(params.entries()), Links({}, {})
    roles = {"vertices": links.vertices, "texture": links.textures}
    known = {f"{entry.name}.{role}": (number, role) for number, entry in enumerate(entries) for role in roles}
    if len(entries) == 1:
        known = {role: (0, role) for role in roles} | (known if params.objects else {})
    for index, label in enumerate(ctx.input_names[: len(ctx.links)]):  # the helpers' come after these
        if label.isdecimal() and len(entries) == 1:
            label = "texture" if isinstance(ctx.inputs[index], Image) else "vertices"
        if label not in known:
            cause = f"is given as '{label}', and the mesh has no such input"
            raise ctx.link_error(index, cause, fix=suggest(label, known, "inputs"))
        number, role = known[label]
        if roles[role].setdefault(number, index) != index:
            raise ctx.link_error(index, f"is a second input for '{label}'", fix="Leave one out.")
        (_check_vertices if role == "vertices" else _check_texture)(ctx, index, entries[number], number, geometry)
    if len(links.textures) > MAX_TEXTURES:
        fix = "Give those that never change as files, with an object's `texture`."
        raise ctx.error(f"up to {MAX_TEXTURES} of a mesh's textures may be inputs", "inputs", fix=fix)
    return links


def _check_vertices(ctx: NodeContext, index: int, entry: Entry, number: int, geometry: Geometry) -> None:
    kind, span = ctx.require_array(index), geometry.spans[number]
    count = span.stop - span.start
    if kind.dtype != "float32" or kind.ragged or kind.shape[-1:] != (3,) or math.prod(kind.shape) != 3 * count:
        cause = f"is {kind}, but the vertices of '{entry.name}' are float32 [{count}, 3]"
        change = ", or change the object's `detail`" if entry.keys.shape else ""
        raise ctx.link_error(index, cause, fix=f"Give it `shape: [{count}, 3]`, with no `dtype` or `ragged`{change}.")
    if entry.keys.deform:
        fix = "Leave `deform` out, and do its work in a `python` node before the mesh."
        raise ctx.link_error(index, f"gives the vertices of '{entry.name}', and so does `deform`", fix=fix)


def _check_texture(ctx: NodeContext, index: int, entry: Entry, number: int, geometry: Geometry) -> None:
    ctx.require_picture(index)
    if entry.keys.texture:
        raise ctx.link_error(index, f"is a texture for '{entry.name}', which has a `texture`", fix="Leave one out.")
    if all(part.uvs is None for part, owner in zip(geometry.parts, geometry.owners, strict=True) if owner == number):
        cause = f"is a texture for '{entry.name}', which has no texture coordinates"
        raise ctx.link_error(index, cause, fix="Use `color`, or unwrap the model.")
