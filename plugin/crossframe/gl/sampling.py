"""How a shader's inputs are filtered and wrapped."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Literal

from .api import GL, create, delete
from .context import Context, GLObject

Filter = Literal["nearest", "linear", "mipmap"]
Wrap = Literal["clamp", "repeat", "mirror", "border"]


@dataclass(frozen=True)
class Sampling:
    """`mipmap` needs a texture with levels. `border` is transparent black."""

    filter: Filter = "linear"
    wrap: Wrap = "clamp"

    def sampler(self, context: Context) -> int:
        """The name of the context's one sampler object with these settings."""
        return context.shared(self, lambda: self._make(context)).name

    def _make(self, context: Context) -> GLObject:
        sampler = GLObject(context, create(GL.glCreateSamplers), functools.partial(delete, GL.glDeleteSamplers))
        magnify = GL.GL_NEAREST if self.filter == "nearest" else GL.GL_LINEAR
        wrap = {
            "clamp": GL.GL_CLAMP_TO_EDGE,
            "repeat": GL.GL_REPEAT,
            "mirror": GL.GL_MIRRORED_REPEAT,
            "border": GL.GL_CLAMP_TO_BORDER,
        }[self.wrap]
        for setting, value in (
            (GL.GL_TEXTURE_MAG_FILTER, magnify),
            (GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR_MIPMAP_LINEAR if self.filter == "mipmap" else magnify),
            (GL.GL_TEXTURE_WRAP_S, wrap),
            (GL.GL_TEXTURE_WRAP_T, wrap),
            (GL.GL_TEXTURE_WRAP_R, wrap),
        ):
            GL.glSamplerParameteri(sampler.name, setting, value)
        return sampler
