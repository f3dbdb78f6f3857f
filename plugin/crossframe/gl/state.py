"""The GL state that bears on a node's result, and putting it back after others' code or our own has changed it."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from .api import GL

_TEXTURE_UNITS = 32
_DRAW_BUFFERS = _IMAGE_UNITS = _BUFFER_SLOTS = 8
_VIEWPORTS = 16
_OFF = (
    "DEPTH_TEST STENCIL_TEST CULL_FACE COLOR_LOGIC_OP DEPTH_CLAMP POLYGON_OFFSET_FILL POLYGON_SMOOTH SAMPLE_COVERAGE "
    "SAMPLE_ALPHA_TO_COVERAGE SAMPLE_ALPHA_TO_ONE SAMPLE_MASK SAMPLE_SHADING PRIMITIVE_RESTART PROGRAM_POINT_SIZE "
    "PRIMITIVE_RESTART_FIXED_INDEX TEXTURE_CUBE_MAP_SEAMLESS"
)


class Setting(NamedTuple):
    get: Callable[[], Any]
    set: Callable[[Any], object]
    neutral: Any = None
    """The value that our code relies on. None if it always sets its own."""


def neutralise(settings: Sequence[Setting]) -> list[Any]:
    """Put the settings to their neutral values, and return what they were."""
    found = [get() for get, _, _ in settings]
    for (_, put, neutral), value in zip(settings, found, strict=True):
        if neutral is not None and value != neutral:
            put(neutral)
    return found


def restore(settings: Sequence[Setting], found: Sequence[Any]) -> None:
    """Put back the settings that differ. Setting the others could change more, and makes the driver validate again."""
    for (get, put, _), value in zip(settings, found, strict=True):
        if get() != value:
            put(value)


class OwnState:
    """For `with` around each call to a node: what it changes holds for its own calls, and for no other's.

    Bindings are left out, since each node makes those that it uses.
    """

    def __init__(self) -> None:
        kept = [*transfer_settings(), *_switches(compatibility=False)]
        self._settings = [setting for setting in kept if setting.neutral is not None] + list(_drawing())
        self._usual = [get() for get, _, _ in self._settings]
        self._own: list[tuple[Callable[[Any], object], Any, Any]] = []

    def __enter__(self) -> None:
        GL.glBindSamplers(0, _TEXTURE_UNITS, None)
        for put, _, own in self._own:
            put(own)

    def __exit__(self, *exception: object) -> None:
        found = [get() for get, _, _ in self._settings]
        differing = zip(self._settings, self._usual, found, strict=True) if found != self._usual else ()
        self._own = [(setting.set, usual, own) for setting, usual, own in differing if own != usual]
        for put, usual, _ in self._own:
            put(usual)
        GL.glBindSamplers(0, _TEXTURE_UNITS, None)


def copier_settings() -> list[Setting]:
    """What a compute shader between two images changes."""
    return [Setting(_reader("CURRENT_PROGRAM"), GL.glUseProgram), _image_unit(0), _image_unit(1)]


def transfer_settings() -> list[Setting]:
    """`copier_settings`, and those that bear on pixel transfers and blits."""
    settings = [*copier_settings(), _switch("FRAMEBUFFER_SRGB"), _switch("RASTERIZER_DISCARD")]
    settings += [_indexed_switch("SCISSOR_TEST", index) for index in range(_VIEWPORTS)]  # Mesa heeds any that is on
    for way in ("PACK", "UNPACK"):
        settings.append(_buffer(f"PIXEL_{way}_BUFFER", 0))
        for name in (
            "ALIGNMENT",
            "SWAP_BYTES",
            "ROW_LENGTH",
            "IMAGE_HEIGHT",
            "SKIP_PIXELS",
            "SKIP_ROWS",
            "SKIP_IMAGES",
        ):
            settings.append(_pixel_store(way, name))
    return settings


def all_settings(*, compatibility: bool) -> list[Setting]:
    """What bears on any node. Where restoring one setting disturbs another, that one comes later."""
    return [*transfer_settings(), *_switches(compatibility=compatibility), *_drawing(), *_bindings()]


def everyday_settings() -> list[Setting]:
    """What 2D drawing and pixel transfers change, for a host that leaves the rest at GL's defaults.

    Such a host binds each texture as it needs it, and uses no samplers.
    """
    settings = [*map(_switch, ("BLEND", "DEPTH_TEST", "CULL_FACE", "SCISSOR_TEST")), *_blending(), *_targets()]
    for way in ("PACK", "UNPACK"):
        settings += [_buffer(f"PIXEL_{way}_BUFFER", 0), _pixel_store(way, "ALIGNMENT"), _pixel_store(way, "ROW_LENGTH")]
    return [
        *settings,
        Setting(_reader("CURRENT_PROGRAM"), GL.glUseProgram),
        Setting(_vector(GL.glGetIntegerv, ctypes.c_int * 4, "VIEWPORT"), _spread(GL.glViewport)),
        _active_texture(),
        Setting(object, lambda _: GL.glBindSamplers(0, _TEXTURE_UNITS, None)),  # always differs, and so is always set
    ]


def _pixel_store(way: str, name: str) -> Setting:
    put = partial(GL.glPixelStorei, _enum(f"{way}_{name}"))
    return Setting(_reader(f"{way}_{name}"), put, int(name == "ALIGNMENT"))


def _switches(*, compatibility: bool) -> Iterator[Setting]:
    names = [*_OFF.split(), *(f"CLIP_DISTANCE{index}" for index in range(8))]
    return map(_switch, names + ["ALPHA_TEST", "POLYGON_STIPPLE"] * compatibility)


def _drawing() -> Iterator[Setting]:
    yield _switch("MULTISAMPLE", on=True)
    yield Setting(_reader("DEPTH_FUNC"), GL.glDepthFunc, GL.GL_LESS)
    yield Setting(_reader("DEPTH_WRITEMASK"), GL.glDepthMask, 1)
    yield Setting(_reader("FRONT_FACE"), GL.glFrontFace, GL.GL_CCW)
    yield Setting(_reader("CULL_FACE_MODE"), GL.glCullFace, GL.GL_BACK)
    yield Setting(_reader("PROVOKING_VERTEX"), GL.glProvokingVertex, GL.GL_LAST_VERTEX_CONVENTION)
    yield Setting(_reader("POLYGON_MODE"), partial(GL.glPolygonMode, GL.GL_FRONT_AND_BACK), GL.GL_FILL)
    yield _together(GL.glClipControl, "CLIP_ORIGIN CLIP_DEPTH_MODE", (GL.GL_LOWER_LEFT, GL.GL_NEGATIVE_ONE_TO_ONE))
    yield from _blending()
    yield Setting(_vector(GL.glGetFloatv, ctypes.c_float * 4, "COLOR_CLEAR_VALUE"), _spread(GL.glClearColor))
    yield Setting(_vector(GL.glGetDoublev, ctypes.c_double * 1, "DEPTH_CLEAR_VALUE"), _spread(GL.glClearDepth), [1])
    depth_range = _vector(GL.glGetDoublei_v, ctypes.c_double * 2, "DEPTH_RANGE", 0)
    yield Setting(depth_range, _spread(GL.glDepthRangeIndexed, 0), [0, 1])
    for index in range(_DRAW_BUFFERS):
        yield _indexed_switch("BLEND", index)
        mask = _vector(GL.glGetIntegeri_v, ctypes.c_int * 4, "COLOR_WRITEMASK", index)
        yield Setting(mask, _spread(GL.glColorMaski, index), [1] * 4)


def _blending() -> Iterator[Setting]:
    yield _together(GL.glBlendFuncSeparate, "BLEND_SRC_RGB BLEND_DST_RGB BLEND_SRC_ALPHA BLEND_DST_ALPHA")
    yield _together(GL.glBlendEquationSeparate, "BLEND_EQUATION_RGB BLEND_EQUATION_ALPHA", (GL.GL_FUNC_ADD,) * 2)


def _targets() -> Iterator[Setting]:
    yield Setting(_reader("VERTEX_ARRAY_BINDING"), GL.glBindVertexArray)
    for target in ("DRAW_FRAMEBUFFER", "READ_FRAMEBUFFER"):
        yield Setting(_reader(f"{target}_BINDING"), partial(GL.glBindFramebuffer, _enum(target)))


def _active_texture() -> Setting:
    return Setting(_reader("ACTIVE_TEXTURE"), GL.glActiveTexture, GL.GL_TEXTURE0)


def _bindings() -> Iterator[Setting]:
    for index in range(_VIEWPORTS):  # glViewport sets them all
        viewport = _vector(GL.glGetFloati_v, ctypes.c_float * 4, "VIEWPORT", index)
        yield Setting(viewport, _spread(GL.glViewportIndexedf, index))
    yield Setting(_reader("RENDERBUFFER_BINDING"), partial(GL.glBindRenderbuffer, GL.GL_RENDERBUFFER))
    yield from _targets()
    for unit in range(_TEXTURE_UNITS):
        yield Setting(_reader("SAMPLER_BINDING", unit), partial(GL.glBindSampler, unit), 0)
        for target in ("2D", "2D_ARRAY", "3D", "CUBE_MAP", "BUFFER"):
            yield Setting(_reader(f"TEXTURE_BINDING_{target}", unit), partial(_bind_texture, unit, target))
    yield _active_texture()
    yield from map(_image_unit, range(2, _IMAGE_UNITS))
    for target in ("SHADER_STORAGE_BUFFER", "UNIFORM_BUFFER"):
        yield from (_buffer_slot(target, index) for index in range(_BUFFER_SLOTS))
        yield _buffer(target)
    yield from map(_buffer, ("ARRAY_BUFFER", "DRAW_INDIRECT_BUFFER"))


def _enum(name: str) -> int:
    return getattr(GL, f"GL_{name}")


def _bare(function: Any, *arguments: Any, gives: Any = None) -> Callable[[], Any]:
    """A query without ctypes' argument checks, which take twice as long as the call. We make hundreds for a frame."""
    return partial(ctypes.cast(function, ctypes.CFUNCTYPE(gives)), *arguments)


def _reader(name: str, *index: int) -> Callable[[], int]:
    values = (ctypes.c_int * 2)()
    ask = _bare(GL.glGetIntegeri_v if index else GL.glGetIntegerv, _enum(name), *index, ctypes.byref(values))
    return lambda: ask() or values[0]


def _vector(function: Any, kind: Any, name: str, *index: int) -> Callable[[], list[float]]:
    values = kind()
    ask = _bare(function, _enum(name), *index, ctypes.byref(values))
    return lambda: ask() or values[:]


def _spread(function: Any, *first: int) -> Callable[[Any], object]:
    return lambda values: function(*first, *values)


def _together(function: Any, names: str, neutral: tuple[int, ...] | None = None) -> Setting:
    readers = [_reader(name) for name in names.split()]
    return Setting(lambda: tuple(read() for read in readers), _spread(function), neutral)


def _switch(name: str, *, on: bool = False) -> Setting:
    key = _enum(name)
    return Setting(
        _bare(GL.glIsEnabled, key, gives=ctypes.c_bool), lambda value: (GL.glEnable if value else GL.glDisable)(key), on
    )


def _indexed_switch(name: str, index: int) -> Setting:
    key = _enum(name), index
    return Setting(
        _bare(GL.glIsEnabledi, *key, gives=ctypes.c_bool),
        lambda on: (GL.glEnablei if on else GL.glDisablei)(*key),
        False,
    )


def _buffer(target: str, neutral: int | None = None) -> Setting:
    return Setting(_reader(f"{target}_BINDING"), partial(GL.glBindBuffer, _enum(target)), neutral)


def _bind_texture(unit: int, target: str, name: int) -> None:
    """`glBindTextureUnit` with 0 would clear the unit's other targets too."""
    GL.glActiveTexture(GL.GL_TEXTURE0 + unit)
    GL.glBindTexture(_enum(f"TEXTURE_{target}"), name)


def _image_unit(unit: int) -> Setting:
    parts = ("NAME", "LEVEL", "LAYERED", "LAYER", "ACCESS", "FORMAT")
    readers = [_reader(f"IMAGE_BINDING_{part}", unit) for part in parts]
    empty = [0, 0, 0, 0, GL.GL_READ_ONLY, GL.GL_R8]
    return Setting(
        lambda: [read() for read in readers] if readers[0]() else empty, _spread(GL.glBindImageTexture, unit)
    )


def _buffer_slot(target: str, index: int) -> Setting:
    bound = _reader(f"{target}_BINDING", index)
    start, size = (
        _vector(GL.glGetInteger64i_v, ctypes.c_int64 * 1, f"{target}_{part}", index) for part in ("START", "SIZE")
    )

    def bind(binding: Sequence[int]) -> None:
        if binding[2]:
            GL.glBindBufferRange(_enum(target), index, *binding)
        else:
            GL.glBindBufferBase(_enum(target), index, binding[0])

    return Setting(lambda: (name, *start(), *size()) if (name := bound()) else (0, 0, 0), bind)
