"""A whole Shadertoy shader as the site exports it: JSON with every pass and its channels."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from pydantic import AliasChoices, BaseModel, ConfigDict, Field

from crossframe import Location, NodeContext, PipelineError
from crossframe.gl import Code, Filter, Wrap

from .._warnings import warn
from ._channels import CUBE, ChannelParams, ChannelType, channel_inputs
from ._glsl.preprocessor import read_code
from ._json import parse_json, validate

_SOUNDS = ("music", "musicstream", "mic")
_BUFFER_IDS = {
    "257": "A",
    "258": "B",
    "259": "C",
    "260": "D",
    "4dXGR8": "A",
    "XsXGR8": "B",
    "4sXGR8": "C",
    "XdfGR8": "D",
    "41": CUBE,
    "4dX3Rr": CUBE,
}
_NAMES = {"image": "Image", "common": "Common", "cubemap": CUBE}
_GREY_NOISE = ("39", "4sfGRr")
_TYPES: dict[str, ChannelType] = {"cubemap": "cube", "volume": "volume"}


class _Model(BaseModel):
    model_config = ConfigDict(defer_build=True, coerce_numbers_to_str=True)


class _Sampler(_Model):
    filter: Filter | Literal["none"] = "linear"
    wrap: Wrap = "clamp"
    vflip: bool | None = None


class _Port(_Model):
    id: str = ""
    channel: int = Field(0, ge=0, le=3)
    kind: str = Field("", validation_alias=AliasChoices("ctype", "type"))
    path: str = Field("", validation_alias=AliasChoices("src", "filepath"))
    sampler: _Sampler = Field(default_factory=_Sampler)

    @property
    def label(self) -> str:
        return f"{self.kind} {self.path or self.id}"


class _Pass(_Model):
    type: str
    code: str
    name: str = ""
    inputs: list[_Port] = []
    outputs: list[_Port] = []


class _Shader(_Model):
    renderpass: list[_Pass]


@dataclass
class Export:
    common: Code | None = None
    passes: dict[str, tuple[Code, dict[int | str, ChannelParams]]] = field(default_factory=dict)
    """By the buffer's name, or `Image`."""


def refusal(kind: str) -> str:
    return f"Shadertoy's {kind} passes are not supported"


def read_export(ctx: NodeContext, path: Path) -> Export:
    where = Location(str(path))
    data: Any = parse_json(read_code(path).text, Location(str(path), 1))
    data = data[0] if isinstance(data, list) and len(data) == 1 else data
    data = data.get("Shader", data) if isinstance(data, dict) else data
    passes = validate(_Shader, data, "this is not one Shadertoy shader", where).renderpass
    letters = dict(_BUFFER_IDS)
    names = []
    for step in passes:
        if step.type not in (*_NAMES, "buffer"):
            raise PipelineError(refusal(step.type), where=where, fix="Take that pass out of the file.")
        letter = re.fullmatch(r"Buf(?:fer)? ([A-D])", step.name)
        names.append(_NAMES.get(step.type) or (letter[1] if letter else ""))
        for port in step.outputs if step.type in ("buffer", "cubemap") else ():
            names[-1] = letters[port.id] = names[-1] or letters.get(port.id, "")
    if "Image" not in names or "" in names:
        raise PipelineError("expected an Image pass, and buffers called A to D", where=where)

    def own_source(port: _Port) -> str | None:
        """None for the site's media."""
        name = letters.get(port.id)
        if port.kind == "buffer" or (port.kind == "cubemap" and name == CUBE):
            return name if name in names else "none"
        return "keyboard" if port.kind == "keyboard" else None

    ports = [port for step in passes if step.type != "common" for port in sorted(step.inputs, key=lambda p: p.channel)]
    media = _find_media(ctx, path, {port.label: port for port in ports if not own_source(port)})
    export = Export()
    for name, step in zip(names, passes, strict=True):
        code = Code(step.code, Location(f"{path} ({step.name or name})", 1))
        if name == "Common":
            export.common = code
            continue
        channels: dict[int | str, ChannelParams] = {number: ChannelParams(source="none") for number in range(4)}
        for port in step.inputs:
            channels[port.channel] = _channel(port, own_source(port) or media[port.label])
        export.passes[name] = code, channels
    return export


def _find_media(ctx: NodeContext, path: Path, ports: dict[str, _Port]) -> dict[str, int | str | Path]:
    """What stands for each of the site's media: the inputs in order, and if they are too few, files and noise."""
    count = len(channel_inputs(ctx))
    found: dict[str, int | str | Path] = {}
    for label, port in ports.items() if count != len(ports) else ():
        name = PurePosixPath(port.path).name
        copies = [file for file in (path.parent / name, path.parent / "media/a" / name) if os.path.isfile(file)]
        if copies and port.kind in ("texture", "cubemap", "volume"):
            found[label] = copies[0]
        elif port.kind == "volume":
            found[label] = "grey_noise3d" if port.id in _GREY_NOISE else "noise3d"
            cause = f"the volume that {path.name} reads is not here, so other noise stands in, and details differ"
            warn(ctx.error(cause, "file", fix=f"For the site's own picture, save its {port.path or 'file'} beside it."))
    wanted = [label for label in ports if label not in found]
    if len(wanted) != count:
        raise ctx.error(
            f"{path.name} needs {len(wanted)} inputs in place of Shadertoy's media, not {count}",
            fix=f"In order: {'; '.join(wanted)}. A texture or cube map can also be saved beside it, under that name."
            if wanted
            else None,
        )
    return found | {label: number for number, label in enumerate(wanted)}


def _channel(port: _Port, source: int | str | Path) -> ChannelParams:
    how = port.sampler
    if port.kind == "cubemap":
        flip = bool(how.vflip) and source != CUBE
    else:
        flip = how.vflip is False and port.kind in ("texture", "video", "webcam")
    return ChannelParams(
        source=None if isinstance(source, Path) else source,
        file=(source,) if isinstance(source, Path) else None,
        type=_TYPES.get(port.kind),
        filter="nearest" if how.filter == "none" else how.filter,
        wrap=how.wrap,
        flip=flip,
        sound=port.kind in _SOUNDS,
    )
