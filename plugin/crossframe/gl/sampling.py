"""How a shader's inputs are filtered and wrapped."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Literal

from .api import GL, create, delete
from .context import Context, GLObject

Filter = Literal["nearest", "linear", "mipmap"]
"""How a texture is filtered. `mipmap` needs a texture with levels."""
Wrap = Literal["clamp", "repeat", "mirror", "border"]
"""What a sampler gives outside a texture. `border` is transparent black."""


@dataclass(frozen=True)
class Sampling:
    """How a shader filters and wraps one of its inputs."""

    filter: Filter = "linear"
    wrap: Wrap = "clamp"

    def sampler(self, context: Context) -> int:
        """The name of a sampler object with these settings, for `glBindSampler`. The context owns it."""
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
