"""The keys of `shader` that describe its passes, and what each of their samplers reads."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from crossframe import MAX_FRAME_SIDE, Image, InputFile, NodeContext, Params, SoundType, suggest
from crossframe.gl import Filter, Sampling, Wrap

from ._cubes import face_files
from ._volumes import NOISES

BufferName = Literal["A", "B", "C", "D", "Cube A"]
"""In the order in which they run."""
ChannelType = Literal["2d", "cube", "volume"]
Source = int | str | tuple[Path, ...]
"""An input's position, a buffer's name, one of `_BUILT_IN`, or files."""
Key = tuple[str | int, ...]
CUBE = "Cube A"
MAX_CHANNELS = 16
_BUILT_IN = ("none", "keyboard", *NOISES)
_DECLARED: dict[str, ChannelType] = {"samplerCube": "cube", "sampler3D": "volume"}
_NOUNS = {"2d": "a flat picture", "cube": "a cube map", "volume": "a volume"}


def _one_or_six(value: Any) -> Any:
    if isinstance(value, list | tuple) and len(value) not in (1, 6):
        raise ValueError("expected one file, or a cube map's six faces in the order +X, -X, +Y, -Y, +Z, -Z")
    return value if value is None or isinstance(value, list | tuple) else [value]


class ChannelParams(Params):
    source: int | str | None = None
    """A buffer, one of the node's inputs by number or name, `keyboard`, `noise3d`, `grey_noise3d` or `none`."""
    file: Annotated[tuple[InputFile, ...] | None, BeforeValidator(_one_or_six)] = None
    """In place of `source`: a picture, a cube map's first face or all six, or a volume in a `.bin` file."""
    type: ChannelType | None = None
    """How the code samples it. By default as the code declares it, or else as the source is."""
    filter: Filter = "linear"
    wrap: Wrap = "clamp"
    flip: bool = False
    """Upside down, as on Shadertoy with VFlip off; for a cube map, with VFlip on."""
    sound: bool = False
    """The input's sound in place of its picture: 512 by 2, the spectrum below the wave. A sound needs no such key."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.file and self.source is not None:
            raise ValueError("give either `source` or `file`")
        return self


def _short_for(key: str) -> BeforeValidator:
    return BeforeValidator(lambda value: value if isinstance(value, Mapping | Params) else {key: value})


_Channel = Annotated[ChannelParams, _short_for("source")]
Channels = list[_Channel] | dict[int | str, _Channel]


class Text(Params):
    file: InputFile | None = None
    code: str | None = None


class Buffer(Text):
    channels: Channels = Field(default_factory=list)
    size: Annotated[int, Field(ge=1, le=MAX_FRAME_SIDE // 4)] = 1024
    """For `Cube A`, the side of a face."""


TextOrPath = Annotated[Text, _short_for("file")]
BufferOrPath = Annotated[Buffer, _short_for("file")]


@dataclass(frozen=True)
class Wiring:
    """What one sampler reads. `key` is where the file says so."""

    source: Source
    channel: ChannelParams
    type: ChannelType = "2d"
    key: Key = ()

    @property
    def sampling(self) -> Sampling:
        """Shadertoy's own volumes repeat, as they do there, unless the channel says otherwise."""
        repeats = _own_type(self.source) == "volume" and "wrap" not in self.channel.model_fields_set
        return Sampling(self.channel.filter, "repeat" if repeats else self.channel.wrap)


def is_volume_file(path: Path) -> bool:
    return path.suffix.lower() == ".bin"


def declared_type(sampler: str) -> ChannelType:
    return _DECLARED.get(sampler, "2d")


def channel_number(name: str) -> int | None:
    match = re.fullmatch(r"iChannel(0|[1-9][0-9]?)", name)
    return int(match[1]) if match and int(match[1]) < MAX_CHANNELS else None


def channel_inputs(ctx: NodeContext) -> list[int]:
    """The positions of the inputs that are pictures or sounds. Only these are numbered as channels."""
    return [index for index, kind in enumerate(ctx.inputs) if isinstance(kind, Image | SoundType)]


def wire(
    ctx: NodeContext, declared: Mapping[str, str], channels: Channels, buffers: Sequence[str], key: Key
) -> dict[str, Wiring]:
    """Each sampler that something feeds. A number stands for that `iChannel`, or else for the `declared` in order.

    `declared` has the GLSL type of each sampler that the code declares.
    """
    own = [name for name in declared if channel_number(name) is None]
    standard = [f"iChannel{number}" for number in range(MAX_CHANNELS)]

    def samplers(label: str) -> list[str]:
        if label.isdecimal():
            return [*standard[int(label) : int(label) + 1], *own[int(label) : int(label) + 1]]
        return [label] if label in (*own, *standard) else []

    def connect(name: str, source: Source, channel: ChannelParams, *place: str | int) -> None:
        if isinstance(source, int) and isinstance(ctx.inputs[source], SoundType):
            channel = channel.model_copy(update={"sound": True})
        wired[name] = _typed(ctx, name, declared.get(name), Wiring(source, channel, key=place))

    wired: dict[str, Wiring] = {}
    is_list = all(label == str(index) for index, label in enumerate(ctx.input_names))
    for number, index in enumerate(channel_inputs(ctx)):
        label = str(number) if is_list else ctx.input_names[index]
        for name in samplers(label) or standard[number : number + 1]:
            connect(name, index, ChannelParams(), "inputs")
    for entry, channel in channels.items() if isinstance(channels, dict) else enumerate(channels):
        names = samplers(str(entry))
        if not names:
            known = suggest(str(entry), [*own, *standard[:4]], "channels")
            raise ctx.error(f"there is no channel '{entry}'", *key, entry, fix=known)
        for name in names:
            if channel.source is not None:
                connect(name, _find_source(ctx, str(channel.source), buffers, (*key, entry)), channel, *key, entry)
            elif channel.file or name in wired:
                connect(name, channel.file or wired[name].source, channel, *key, entry)
            if name in wired and channel.sound and not isinstance(wired[name].source, int):
                raise ctx.error("only an input has sound", *key, entry, "sound")
    return wired


def _own_type(source: Source) -> ChannelType | None:
    """None for a picture, which can be read as any type."""
    if isinstance(source, tuple):
        return "cube" if len(source) == 6 else "volume" if is_volume_file(source[0]) else None
    return "cube" if source == CUBE else "volume" if source in NOISES else None


def _typed(ctx: NodeContext, name: str, sampler: str | None, wiring: Wiring) -> Wiring:
    """Settle the type, on which the code's declaration, the channel and its source must agree."""
    source, channel, key = wiring.source, wiring.channel, wiring.key
    own = _own_type(source)
    wanted = declared_type(sampler) if sampler else channel.type or own or "2d"
    if (given := own or channel.type or wanted) != wanted:
        reason = f"the shader declares '{name}' as a {sampler}" if sampler else f"its `type` is {wanted}"
        raise ctx.error(f"this channel is {_NOUNS[given]}, but {reason}", *key)
    if source == CUBE and channel.flip:
        raise ctx.error(f"{CUBE} cannot be flipped", *key, "flip", fix="Negate y in the direction that samples it.")
    if isinstance(source, tuple):
        source = _all_faces(ctx, source[0], key) if wanted == "cube" and len(source) == 1 else source
        ctx.reads(source)
    return Wiring(source, channel, wanted, key)


def _all_faces(ctx: NodeContext, path: Path, key: Key) -> tuple[Path, ...]:
    """A square picture is the first of six. Any other holds the whole cube map."""
    from crossframe.media import probe_image

    image = probe_image(path)
    paths = face_files(path) if image.width == image.height else [path]
    if absent := [face.name for face in paths if not os.path.isfile(face)]:
        raise ctx.error(
            f"{path.name} is square, and so one face of a cube map, but there is no {absent[0]} beside it",
            *key,
            fix=f"Name the other faces {paths[1].name} to {paths[5].name}, or list all six: +X, -X, +Y, -Y, +Z, -Z.",
        )
    return tuple(paths)


def _find_source(ctx: NodeContext, source: str, buffers: Sequence[str], key: Key) -> int | str:
    inputs = {name: index for names in (ctx.links, ctx.input_names) for index, name in enumerate(names)}
    if len(channel_inputs(ctx)) < len(ctx.inputs):
        inputs = {name: index for name, index in inputs.items() if not name.isdecimal()}
    inputs = {**{str(number): index for number, index in enumerate(channel_inputs(ctx))}, **inputs}
    if source in buffers or (source in _BUILT_IN and source not in inputs):
        return source
    if source not in inputs:
        known = suggest(source, [*buffers, *inputs, *_BUILT_IN], "sources")
        raise ctx.error(f"'{source}' is neither one of this node's buffers nor one of its inputs", *key, fix=known)
    if inputs[source] not in channel_inputs(ctx):
        ctx.require_picture(inputs[source])
    return inputs[source]
