"""Feeds: where each of a shader's samplers gets its picture from."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from crossframe import FORMATS, Frame, Image, NodeContext
from crossframe.gl import GL, Code, PixelPass, Texture


@functools.cache
def glsl(name: str) -> Code:
    """One of the files in glsl/."""
    return Code((Path(__file__).parent / "glsl" / name).read_text(encoding="utf-8"))


class Feed:
    image: Image
    index: int | None = None
    """Which of the node's inputs it reads, if any."""

    def get(self, frame: Frame, inputs: Sequence[Any]) -> Any:
        """The texture or slot to read now. `inputs` are the node's."""
        raise NotImplementedError


class Input(Feed):
    index: int

    def __init__(self, ctx: NodeContext, index: int) -> None:
        self.image = ctx.inputs[index]
        self.index = index

    def get(self, frame: Frame, inputs: Sequence[Any]) -> Any:
        return inputs[self.index]


class Still(Feed):
    """A picture that never changes: by default, transparent black."""

    def __init__(
        self, ctx: NodeContext, image: Image | None = None, pixels: np.ndarray[Any, Any] | None = None
    ) -> None:
        self.image = image or Image(1, 1)
        self._texture = ctx.own(Texture(ctx.gl, self.image))
        if pixels is None:
            self._texture.clear()
        else:
            self._texture.write(pixels)

    def get(self, frame: Frame, inputs: Sequence[Any]) -> Texture:
        return self._texture


class Canvas(Feed):
    """What a pass drew last, and at first zeros. It has two textures, so that the pass may read it while drawing."""

    def __init__(self, ctx: NodeContext, image: Image) -> None:
        self.image = image
        self.front = Texture(ctx.gl, image)
        self.back = Texture(ctx.gl, image)
        self.front.clear()

    def get(self, frame: Frame, inputs: Sequence[Any]) -> Texture:
        return self.front

    def swap(self) -> None:
        self.front, self.back = self.back, self.front

    def close(self) -> None:
        self.back.close()
        self.front.close()


def copy_pass(ctx: NodeContext, source: Image, target: Image, *switches: str) -> PixelPass:
    """A pass that stretches `source` over `target`. See copy.glsl for the switches."""
    switches += ("STRETCH",) if source.size != target.size else ()
    defines = Code("\n".join(f"#define {switch}" for switch in switches))
    return PixelPass(ctx.gl, [defines, glsl("copy.glsl")], {"source": source}, target)


class Prepared(Feed):
    """An RGBA copy of another feed, made once a frame: upside down, with straight alpha, or with mip levels."""

    def __init__(
        self, ctx: NodeContext, feed: Feed, *, flip: bool = False, straighten: bool = False, mipmap: bool = False
    ) -> None:
        source = feed.image
        self.image = source.replace(format=source.format.with_channels(4))
        if straighten:
            self.image = source.replace(format=FORMATS["rgba32f"], premultiplied=False)
        levels = max(source.size).bit_length() if mipmap else 1
        self._texture = ctx.own(Texture(ctx.gl, self.image, levels=levels))
        self._copy = ctx.own(copy_pass(ctx, source, self.image, *["FLIP"] * flip, *["STRAIGHTEN"] * straighten))
        self._feed, self._mipmap, self.index = feed, mipmap, feed.index
        self._made_from: object = None

    def get(self, frame: Frame, inputs: Sequence[Any]) -> Texture:
        source = self._feed.get(frame, inputs)
        if self._made_from != (frame, source):
            self._made_from = (frame, source)
            self._copy.run([source], self._texture)
            if self._mipmap:
                GL.glGenerateTextureMipmap(self._texture.name)
        return self._texture


def straight(ctx: NodeContext, feed: Feed) -> Feed:
    return Prepared(ctx, feed, straighten=True) if feed.image.premultiplied else feed
