"""A whole Shadertoy shader as the site exports it: JSON with every pass and its channels."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import AliasChoices, BaseModel, ConfigDict, Field

from crossframe import Location, PipelineError
from crossframe.gl import Code, Filter, Wrap

from ._channels import ChannelParams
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
}


class _Model(BaseModel):
    model_config = ConfigDict(defer_build=True, coerce_numbers_to_str=True)


class _Sampler(_Model):
    filter: Filter | Literal["none"] = "linear"
    wrap: Wrap = "clamp"
    vflip: bool = True


class _Port(_Model):
    id: str = ""
    channel: int = Field(0, ge=0, le=3)
    kind: str = Field("", validation_alias=AliasChoices("ctype", "type"))
    path: str = Field("", validation_alias=AliasChoices("src", "filepath"))
    sampler: _Sampler = Field(default_factory=_Sampler)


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
    """By the buffer's letter, or `Image`."""
    media: list[str] = field(default_factory=list)
    """The site's pictures, videos and sounds that it reads. The node's inputs stand in for them, in this order."""


def refusal(kind: str) -> str:
    return f"Shadertoy's {kind} passes are not supported"


def read_export(path: Path) -> Export:
    where = Location(str(path))
    data: Any = parse_json(read_code(path).text, Location(str(path), 1))
    data = data[0] if isinstance(data, list) and len(data) == 1 else data
    data = data.get("Shader", data) if isinstance(data, dict) else data
    passes = validate(_Shader, data, "this is not one Shadertoy shader", where).renderpass
    letters = dict(_BUFFER_IDS)
    names = []
    for step in passes:
        if step.type not in ("image", "buffer", "common"):
            raise PipelineError(refusal(step.type), where=where, fix="Take that pass out of the file.")
        letter = re.fullmatch(r"Buf(?:fer)? ([A-D])", step.name)
        names.append(step.type.title() if step.type != "buffer" else letter[1] if letter else "")
        for port in step.outputs if step.type == "buffer" else ():
            names[-1] = letters[port.id] = names[-1] or letters.get(port.id, "")
    if "Image" not in names or "" in names:
        raise PipelineError("expected an Image pass, and buffers called A to D", where=where)
    export = Export()
    for name, step in zip(names, passes, strict=True):
        code = Code(step.code, Location(f"{path} ({step.name or name})", 1))
        if name == "Common":
            export.common = code
            continue
        channels: dict[int | str, ChannelParams] = {number: ChannelParams(source="none") for number in range(4)}
        for port in sorted(step.inputs, key=lambda port: port.channel):
            if port.kind in ("cubemap", "volume"):
                raise PipelineError(f"{name} reads a {port.kind}, and only 2D channels are supported", where=where)
            buffer = letters.get(port.id)
            channels[port.channel] = _channel(port, buffer if buffer in names else "none", export.media)
        export.passes[name] = code, channels
    return export


def _channel(port: _Port, buffer: str | None, media: list[str]) -> ChannelParams:
    source: int | str | None = {"buffer": buffer, "keyboard": "keyboard"}.get(port.kind)
    if source is None:
        label = f"{port.kind} {port.path or port.id}"
        media += [label] * (label not in media)
        source = media.index(label)
    how = port.sampler
    return ChannelParams(
        source=source,
        filter="nearest" if how.filter == "none" else how.filter,
        wrap=how.wrap,
        flip=not how.vflip and port.kind in ("texture", "video", "webcam"),
        sound=port.kind in _SOUNDS,
    )
