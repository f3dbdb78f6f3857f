"""The keys of `shader` that describe its passes, and what each of their samplers reads."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from crossframe import FORMATS, Image, InputFile, NodeContext, Params, suggest
from crossframe.gl import Filter, Wrap

from ._feeds import Canvas, Feed, Input, Prepared, Still
from ._sound import Sound

BufferName = Literal["A", "B", "C", "D"]
Key = tuple[str | int, ...]
MAX_CHANNELS = 16
_STILLS = {"none": Image(1, 1), "keyboard": Image(256, 3, FORMATS["r8"])}


class ChannelParams(Params):
    source: int | str | None = None
    """A buffer (`A` to `D`), one of the node's inputs by number or name, `keyboard` or `none`."""
    filter: Filter = "linear"
    wrap: Wrap = "clamp"
    flip: bool = False
    """Upside down, as on Shadertoy with VFlip off."""
    sound: bool = False
    """The input's sound in place of its picture: 512 by 2, the spectrum below the wave."""


def _short_for(key: str) -> BeforeValidator:
    return BeforeValidator(lambda value: value if isinstance(value, Mapping | Params) else {key: value})


_Channel = Annotated[ChannelParams, _short_for("source")]
Channels = list[_Channel] | dict[int | str, _Channel]


class Text(Params):
    file: InputFile | None = None
    code: str | None = None


class Buffer(Text):
    channels: Channels = Field(default_factory=list)


TextOrPath = Annotated[Text, _short_for("file")]
BufferOrPath = Annotated[Buffer, _short_for("file")]


@dataclass(frozen=True)
class Wiring:
    """`source` is an input's position, a buffer's name, `keyboard` or `none`."""

    source: int | str
    channel: ChannelParams


def channel_number(name: str) -> int | None:
    match = re.fullmatch(r"iChannel(0|[1-9][0-9]?)", name)
    return int(match[1]) if match and int(match[1]) < MAX_CHANNELS else None


def pictures(ctx: NodeContext) -> list[int]:
    """The positions of the inputs that are pictures. Only these are numbered as channels."""
    return [index for index, kind in enumerate(ctx.inputs) if isinstance(kind, Image)]


def wire(
    ctx: NodeContext, declared: Sequence[str], channels: Channels, buffers: Sequence[str], key: Key
) -> dict[str, Wiring]:
    """Each sampler that something feeds. A number stands for that `iChannel`, or else for the `declared` in order."""
    own = [name for name in declared if channel_number(name) is None]
    standard = [f"iChannel{number}" for number in range(MAX_CHANNELS)]

    def samplers(label: str) -> list[str]:
        if label.isdecimal():
            return [*standard[int(label) : int(label) + 1], *own[int(label) : int(label) + 1]]
        return [label] if label in (*own, *standard) else []

    wired = {}
    is_list = all(label == str(index) for index, label in enumerate(ctx.input_names))
    for number, index in enumerate(pictures(ctx)):
        label = str(number) if is_list else ctx.input_names[index]
        wired.update(
            {name: Wiring(index, ChannelParams()) for name in samplers(label) or standard[number : number + 1]}
        )
    for entry, channel in channels.items() if isinstance(channels, dict) else enumerate(channels):
        names = samplers(str(entry))
        if not names:
            known = suggest(str(entry), [*own, *standard[:4]], "channels")
            raise ctx.error(f"there is no channel '{entry}'", *key, entry, fix=known)
        for name in names:
            if channel.source is not None:
                wired[name] = Wiring(_find_source(ctx, str(channel.source), buffers, (*key, entry)), channel)
            elif name in wired:
                wired[name] = Wiring(wired[name].source, channel)
            if name in wired and channel.sound and isinstance(wired[name].source, str):
                raise ctx.error("only an input has sound", *key, entry, "sound")
    return wired


def _find_source(ctx: NodeContext, source: str, buffers: Sequence[str], key: Key) -> int | str:
    inputs = {name: index for names in (ctx.links, ctx.input_names) for index, name in enumerate(names)}
    if len(pictures(ctx)) < len(ctx.inputs):
        inputs = {name: index for name, index in inputs.items() if not name.isdecimal()}
    inputs = {**{str(number): index for number, index in enumerate(pictures(ctx))}, **inputs}
    if source in buffers or (source in _STILLS and source not in inputs):
        return source
    if source not in inputs:
        known = suggest(source, [*buffers, *inputs, *_STILLS], "sources")
        raise ctx.error(f"'{source}' is neither one of this node's buffers nor one of its inputs", *key, fix=known)
    ctx.require_picture(inputs[source])
    return inputs[source]


class Feeds:
    """Makes each feed of one node once, however many passes read it."""

    def __init__(self, ctx: NodeContext, canvases: Mapping[str, Canvas]) -> None:
        self._ctx, self._canvases = ctx, canvases
        self._made: dict[object, Feed] = {}

    def get(self, wiring: Wiring, *, as_image: bool = False) -> Feed:
        """An `image2D` has no swizzle, so one channel must be spread over four for it."""
        channel = wiring.channel
        key = (wiring.source, channel.sound, channel.flip, channel.filter == "mipmap", as_image)
        if key not in self._made:
            feed = self._plain(wiring.source, channel.sound)
            if channel.flip or channel.filter == "mipmap" or (as_image and feed.image.format.channels == 1):
                feed = Prepared(self._ctx, feed, flip=channel.flip, mipmap=channel.filter == "mipmap")
            self._made[key] = feed
        return self._made[key]

    def _plain(self, source: int | str, sound: bool) -> Feed:
        ctx = self._ctx
        if isinstance(source, int):
            return Sound(ctx, ctx.inputs[source].tags.get("audio"), "shadertoy") if sound else Input(ctx, source)
        if source == "none":  # WebGL's unbound texture is opaque black
            return Still(ctx, _STILLS[source], np.array([0, 0, 0, 255], np.uint8))
        return self._canvases[source] if source in self._canvases else Still(ctx, _STILLS[source])
