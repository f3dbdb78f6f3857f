"""`Feeds`: the feed for each channel of a `shader` node."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from crossframe import FORMATS, Image, NodeContext

from ._channels import Wiring, is_volume_file
from ._cubes import Folded, StillCube, read_cube
from ._feeds import Canvas, Feed, Input, Prepared, Still, read_still
from ._sound import SoundFeed
from ._volumes import NOISES, Stacked, StillVolume, noise, read_volume, slice_side

_BLACK = np.array([[[0, 0, 0, 255]]], np.uint8)
"""WebGL's unbound texture."""


class Feeds:
    """Makes each feed of one node once, however many passes read it."""

    def __init__(self, ctx: NodeContext, canvases: Mapping[str, Canvas]) -> None:
        self._ctx, self._canvases = ctx, canvases
        self._made: dict[object, Feed] = {}

    def get(self, wiring: Wiring, *, as_image: bool = False) -> Feed:
        """An `image2D` has no swizzle, so one channel must be spread over four for it."""
        channel = wiring.channel
        flip, mipmap = channel.flip, channel.filter == "mipmap"
        key = (wiring.source, wiring.type, channel.sound, flip, mipmap, as_image)
        if key not in self._made:
            if wiring.type == "2d":
                feed = self._picture(wiring)
                if flip or mipmap or (as_image and feed.image.format.channels == 1):
                    feed = Prepared(self._ctx, feed, flip=flip, mipmap=mipmap)
            else:
                feed = (self._cube if wiring.type == "cube" else self._volume)(wiring, flip, mipmap)
            self._made[key] = feed
        return self._made[key]

    def _picture(self, wiring: Wiring) -> Feed:
        ctx, source = self._ctx, wiring.source
        if isinstance(source, tuple):
            return read_still(ctx, source[0])
        if isinstance(source, int):
            sound = ctx.inputs[source].tags.get("audio")
            return SoundFeed(ctx, sound, "shadertoy") if wiring.channel.sound else Input(ctx, source)
        if source == "none":
            return Still(ctx, Image(1, 1), _BLACK)
        return Still(ctx, Image(256, 3, FORMATS["r8"])) if source == "keyboard" else self._canvases[source]

    def _cube(self, wiring: Wiring, flip: bool, mipmap: bool) -> Feed:
        ctx, source = self._ctx, wiring.source
        if source == "none":
            return StillCube(ctx, Image(1, 1), [_BLACK] * 6)
        if isinstance(source, tuple) and len(source) == 6:
            return read_cube(ctx, source, flip=flip, mipmap=mipmap)
        feed = self._picture(wiring)
        return feed if feed.sampler == "samplerCube" else Folded(ctx, feed, flip=flip, mipmap=mipmap)

    def _volume(self, wiring: Wiring, flip: bool, mipmap: bool) -> Feed:
        ctx, source = self._ctx, wiring.source
        if source == "none":
            return StillVolume(ctx, _BLACK[None])
        if isinstance(source, str) and source in NOISES:
            return StillVolume(ctx, noise(source), flip=flip, mipmap=mipmap)
        if isinstance(source, tuple) and is_volume_file(source[0]):
            return StillVolume(ctx, read_volume(source[0]), flip=flip, mipmap=mipmap)
        feed = self._picture(wiring)
        if not (side := slice_side(feed.image)):
            raise ctx.error(
                f"a picture of {feed.image.width}x{feed.image.height} cannot be read as a volume",
                *wiring.key,
                fix="A volume of n by n by n is a picture of n squares, each n by n, such as 1024x32 or 512x512.",
            )
        if flip or feed.image.format.channels == 1:
            feed = Prepared(ctx, feed, flip=flip)
        return Stacked(ctx, feed, side, flip=flip, mipmap=mipmap)
