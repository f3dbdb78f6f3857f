"""The caller's textures, renderbuffers and buffers: what they are, and copies between them and a buffer of ours.

Use these with the context borrowed. They work by name, so nothing goes stale if storage is made anew.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import operator
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..errors import UsageError, suggest
from .api import GL, check_gl, query
from .context import Context, GLObject
from .draw import framebuffer
from .layouts import layouts
from .objects import TextureName, internal_format

FACES = ("+x", "-x", "+y", "-y", "+z", "-z")
_FLAT = "2D RECTANGLE 2D_MULTISAMPLE"
_LAYERED = "2D_ARRAY 3D CUBE_MAP CUBE_MAP_ARRAY 2D_MULTISAMPLE_ARRAY"
_SHARE_AGAIN = "Close this one, and share the new storage."


_KINDS = {
    "framebuffer": "framebuffer",
    "renderbuffer": "renderbuffer",
    "texture": "texture",
    "buffer": "buffer",
    "vertexarray": "vertex array",
    "sampler": "sampler",
    "program": "program",
    "shader": "shader",
    "query": "query",
}
"""By a word in the names of moderngl's and pyglet's classes. The first that matches counts."""


def gl_name(value: Any, kind: str) -> int:
    """A GL name from a number, a ctypes integer, or an object of moderngl's or pyglet's."""
    if other := _other_kind(value, kind):
        fix = "For a framebuffer, give the texture that is attached to it." if other == "framebuffer" else None
        raise UsageError(f"expected a {kind}, not a {other} ({type(value).__name__})", fix=fix)
    number = next((getattr(value, key) for key in ("glo", "id", "value") if hasattr(value, key)), value)
    name = whole_number(number, f"a {kind}'s GL name")
    if name >= 2**32:
        raise UsageError(f"{name} is too large for a GL name")
    return name


def _other_kind(value: Any, kind: str) -> str | None:
    """Each kind of GL object counts its names from 1, so only the class of a wrapper can tell what its number means."""
    for base in type(value).__mro__:
        name = base.__name__.lower() if base.__module__.startswith(("moderngl", "_moderngl", "pyglet")) else ""
        if found := next((known for word, known in _KINDS.items() if word in name), None):
            return None if found == kind else found
    return None


def whole_number(value: Any, what: str) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise UsageError(f"{what} is a whole number, not a {type(value).__name__}") from None
    if number < 0:
        raise UsageError(f"{what} cannot be {number}", fix="It counts from 0.")
    return number


def _unknown(kind: str, name: int) -> UsageError:
    tests = {"texture": GL.glIsTexture, "renderbuffer": GL.glIsRenderbuffer, "buffer": GL.glIsBuffer}
    others = [f" There is a {other} {name}: did you mean that?" for other, exists in tests.items() if exists(name)]
    return UsageError(
        f"{name} is no {kind} in this context",
        fix=f"It may have been deleted, or be another context's; a new name is no {kind} until it is first bound."
        + "".join(others[:1]),
    )


class Extent(NamedTuple):
    width: int
    height: int
    layers: int
    internal_format: int
    samples: int


class ForeignImage:
    """One level and layer of a texture, or a renderbuffer. Its bytes are packed rows in GL's order."""

    def __init__(
        self, context: Context, kind: str, name: int, level: int = 0, layer: int = 0, face: str | None = None
    ) -> None:
        self.kind, self.name, self.level = kind, name, level
        self.what = f"{kind} {name}"
        self._context = context
        self._is_texture = kind == "texture"
        self._exists = GL.glIsTexture if self._is_texture else GL.glIsRenderbuffer
        if not self._exists(name):
            raise _unknown(kind, name)
        self.target = self._find_target()
        self.extent = self._measure(level)
        self.width, self.height = self.extent[:2]
        if not self.width or not self.height:
            raise UsageError(
                f"{self.what} has no level {level}" if level else f"{self.what} has no storage",
                fix="Allocate it first, as with glTexImage2D or glGenerateMipmap.",
            )
        self._check_chain()
        self.layer = self._find_layer(layer, face)
        if self.extent.internal_format not in layouts():
            raise UsageError(
                f"{self.what} has the internal format {self.extent.internal_format:#x}, which has no array form",
                fix="Compressed and stencil-only images cannot be shared. Draw it into a GL_RGBA8 texture.",
            )
        self.layout = layouts()[self.extent.internal_format]
        self.nbytes = self.width * self.height * self.layout.channels * self.layout.dtype.itemsize
        # Pixel transfers reach neither renderbuffers nor samples, and would leave a stencil undefined.
        self._needs_blit = not self._is_texture or self.extent.samples > 0 or "stencil" in self.layout.name
        self._twin: TextureName | None = None

    def _find_target(self) -> int:
        if not self._is_texture:
            return GL.GL_RENDERBUFFER
        target = _target_of(self.name)
        if target is None or target not in _targets():
            raise UsageError(f"{self.what} is a 1D or buffer texture", fix="Use a 2D texture, or share the buffer.")
        return target

    def _measure(self, level: int) -> Extent:
        if self._is_texture:
            ask = functools.partial(query, GL.glGetTextureLevelParameteriv, self.name, min(level, 64))
            keys = GL.GL_TEXTURE_WIDTH, GL.GL_TEXTURE_HEIGHT, GL.GL_TEXTURE_DEPTH, GL.GL_TEXTURE_INTERNAL_FORMAT
            return Extent(*map(ask, (*keys, GL.GL_TEXTURE_SAMPLES)))
        ask = functools.partial(query, GL.glGetNamedRenderbufferParameteriv, self.name)
        size = ask(GL.GL_RENDERBUFFER_WIDTH), ask(GL.GL_RENDERBUFFER_HEIGHT)
        return Extent(*size, 1, ask(GL.GL_RENDERBUFFER_INTERNAL_FORMAT), ask(GL.GL_RENDERBUFFER_SAMPLES))

    def _check_chain(self) -> None:
        """NVIDIA reads another level's pixels for one that does not follow from the base level."""
        base = self.parameter(GL.GL_TEXTURE_BASE_LEVEL) if self._is_texture else 0
        if base != self.level:
            large, small = map(self._measure, sorted((base, self.level)))
            halved = tuple(max(side >> abs(base - self.level), 1) for side in large[:2])
            if large.width and small.width and (halved != small[:2] or large.internal_format != small.internal_format):
                raise UsageError(
                    f"level {self.level} of {self.what} does not follow from its base level",
                    fix="Give all levels one format, and each half the size of the one before, rounded down.",
                )

    def _find_layer(self, layer: int, face: str | None) -> int:
        """GL counts a cube's faces as layers."""
        is_cube = self.target in (GL.GL_TEXTURE_CUBE_MAP, GL.GL_TEXTURE_CUBE_MAP_ARRAY)
        if is_cube and face not in FACES:
            raise UsageError(f"{self.what} is a cube map, and needs a `face`", fix=suggest(str(face), FACES, "faces"))
        if face is not None and not is_cube:
            raise UsageError(f"{self.what} is no cube map, so it has no faces", fix="Leave `face` out.")
        count = max(self.extent.layers // 6, 1) if is_cube else self.extent.layers
        if layer >= count:
            raise UsageError(f"{self.what} has no layer {layer}", fix=f"It has {count}, counted from 0.")
        return layer * 6 + FACES.index(face) if face else layer

    def check(self) -> None:
        """Raise unless the image is still what it was."""
        if not self._exists(self.name):
            raise UsageError(f"{self.what} has been deleted", fix="Close what shares it before deleting it.")
        if (now := self._measure(self.level)) != self.extent:
            sizes = f"from {self.width}x{self.height} to {now.width}x{now.height}"
            change = f"was resized {sizes}" if now[:2] != self.extent[:2] else "changed its format, layers or samples"
            raise UsageError(f"{self.what} {change} after it was shared", fix=_SHARE_AGAIN)
        if self.level:
            self._check_chain()

    def copy_to(self, buffer: int, arguments: tuple[int, int] | None = None, nbytes: int = 0) -> None:
        """Fill the start of a buffer. With other transfer `arguments`, GL converts, and gives `nbytes`."""
        name, level, layer = self.name, self.level, self.layer
        if self._needs_blit:
            name, level, layer = self._blit(to_twin=True), 0, 0
        GL.glBindBuffer(GL.GL_PIXEL_PACK_BUFFER, buffer)
        region = (level, 0, 0, layer, self.width, self.height, 1)
        GL.glGetTextureSubImage(name, *region, *(arguments or self.layout.arguments), nbytes or self.nbytes, None)
        GL.glBindBuffer(GL.GL_PIXEL_PACK_BUFFER, 0)
        check_gl(f"reading {self.what}")

    def copy_from(self, buffer: int, arguments: tuple[int, int] | None = None) -> None:
        source = (*(arguments or self.layout.arguments), None)
        name, level = (self._get_twin(), 0) if self._needs_blit else (self.name, self.level)
        GL.glBindBuffer(GL.GL_PIXEL_UNPACK_BUFFER, buffer)
        if not self._needs_blit and _targets()[self.target]:
            GL.glTextureSubImage3D(name, level, 0, 0, self.layer, self.width, self.height, 1, *source)
        else:
            GL.glTextureSubImage2D(name, level, 0, 0, self.width, self.height, *source)
        GL.glBindBuffer(GL.GL_PIXEL_UNPACK_BUFFER, 0)
        if self._needs_blit:
            self._blit(to_twin=False)
        check_gl(f"writing {self.what}")

    @contextlib.contextmanager
    def complete(self) -> Iterator[None]:
        """An image unit silently gives zeros for a texture that its own filter could not sample."""
        harmless = {GL.GL_TEXTURE_BASE_LEVEL: (0,), GL.GL_TEXTURE_MIN_FILTER: (GL.GL_NEAREST, GL.GL_LINEAR)}
        if self.layout.is_integer:
            harmless |= dict.fromkeys((GL.GL_TEXTURE_MIN_FILTER, GL.GL_TEXTURE_MAG_FILTER), (GL.GL_NEAREST,))
        changed = {}
        for key, values in harmless.items():
            if (value := self.parameter(key)) not in values:
                changed[key] = value
                GL.glTextureParameteri(self.name, key, values[0])
        try:
            yield
        finally:
            for key, value in changed.items():
                GL.glTextureParameteri(self.name, key, value)

    def parameter(self, key: int) -> int:
        return query(GL.glGetTextureParameteriv, self.name, key)

    def _get_twin(self) -> int:
        """A plain texture of the same size and format."""
        if self._twin is None:
            self._twin = TextureName(self._context, GL.GL_TEXTURE_2D)
            GL.glTextureStorage2D(self._twin.name, 1, internal_format(self.layout.name), self.width, self.height)
        return self._twin.name

    def _blit(self, *, to_twin: bool) -> int:
        """Towards the twin this resolves samples; away from it, every sample gets its pixel's value."""
        make = functools.partial(framebuffer, self._context)
        frames: list[GLObject] = [self._context.shared(("blit", end), make) for end in range(2)]
        theirs, ours = (frame.name for frame in frames)
        depth = self.layout.is_depth
        point = GL.GL_DEPTH_ATTACHMENT if depth else GL.GL_COLOR_ATTACHMENT0
        twin = self._get_twin()
        GL.glNamedFramebufferTexture(ours, point, twin, 0)
        if not self._is_texture:
            GL.glNamedFramebufferRenderbuffer(theirs, point, GL.GL_RENDERBUFFER, self.name)
        elif _targets()[self.target]:
            GL.glNamedFramebufferTextureLayer(theirs, point, self.name, self.level, self.layer)
        else:
            GL.glNamedFramebufferTexture(theirs, point, self.name, self.level)
        whole = (0, 0, self.width, self.height)
        ends = (theirs, ours) if to_twin else (ours, theirs)
        bit = GL.GL_DEPTH_BUFFER_BIT if depth else GL.GL_COLOR_BUFFER_BIT
        GL.glBlitNamedFramebuffer(*ends, *whole, *whole, bit, GL.GL_NEAREST)
        for frame in ends:  # an attachment would keep a deleted image alive
            GL.glNamedFramebufferTexture(frame, point, 0, 0)
        return twin

    def close(self) -> None:
        if self._twin:
            self._twin.close()


@functools.cache
def _targets() -> dict[int, bool]:
    """The kinds of texture that hold 2D images, and whether each has layers."""
    return {getattr(GL, f"GL_TEXTURE_{name}"): name in _LAYERED.split() for name in f"{_FLAT} {_LAYERED}".split()}


@functools.cache
def _bindings() -> dict[int, int]:
    """For every target, the query that gives its texture."""
    names = f"{_FLAT} {_LAYERED} 1D 1D_ARRAY BUFFER".split()
    return {getattr(GL, f"GL_TEXTURE_{name}"): getattr(GL, f"GL_TEXTURE_BINDING_{name}") for name in names}


def _target_of(texture: int) -> int | None:
    """Bind it and see where it lands: Mesa answers `GL_TEXTURE_TARGET` only in core contexts."""
    before = {target: query(GL.glGetIntegerv, binding) for target, binding in _bindings().items()}
    GL.glBindTextureUnit(query(GL.glGetIntegerv, GL.GL_ACTIVE_TEXTURE) - GL.GL_TEXTURE0, texture)
    for target, binding in _bindings().items():
        if query(GL.glGetIntegerv, binding) == texture:
            GL.glBindTexture(target, before[target])
            return target
    return None


class ForeignBuffer:
    """`nbytes` of a buffer from `offset`: at first, all of it."""

    kind = "buffer"

    def __init__(self, name: int) -> None:
        self.name = name
        self.what = f"buffer {name}"
        if not GL.glIsBuffer(name):
            raise _unknown("buffer", name)
        self.offset = 0
        self.size = self.nbytes = self._measure()
        if not self.size:
            raise UsageError(f"{self.what} has no storage", fix="Allocate it first, as with glBufferData.")

    def _measure(self) -> int:
        size = ctypes.c_int64()
        GL.glGetNamedBufferParameteri64v(self.name, GL.GL_BUFFER_SIZE, ctypes.byref(size))
        return size.value

    def check(self) -> None:
        """Raise unless the buffer is still what it was, and free."""
        if not GL.glIsBuffer(self.name):
            raise UsageError(f"{self.what} has been deleted", fix="Close what shares it before deleting it.")
        if (now := self._measure()) != self.size:
            raise UsageError(
                f"{self.what} was resized from {self.size} to {now} bytes after it was shared", fix=_SHARE_AGAIN
            )
        access = query(GL.glGetNamedBufferParameteriv, self.name, GL.GL_BUFFER_ACCESS_FLAGS)
        if not access & GL.GL_MAP_PERSISTENT_BIT and query(
            GL.glGetNamedBufferParameteriv, self.name, GL.GL_BUFFER_MAPPED
        ):
            raise UsageError(f"{self.what} is mapped by GL", fix="Call glUnmapBuffer first.")

    def copy_to(self, buffer: int) -> None:
        GL.glCopyNamedBufferSubData(self.name, buffer, self.offset, 0, self.nbytes)
        check_gl(f"reading {self.what}")

    def copy_from(self, buffer: int) -> None:
        GL.glCopyNamedBufferSubData(buffer, self.name, 0, self.offset, self.nbytes)
        check_gl(f"writing {self.what}")

    def close(self) -> None:
        pass
