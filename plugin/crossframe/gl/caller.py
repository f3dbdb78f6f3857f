"""`CallerContext`: the GL context that the host program has made current, borrowed and given back as it was."""

from __future__ import annotations

import contextlib
import functools
import secrets
from collections.abc import Iterator
from contextlib import AbstractContextManager

from ..errors import MachineError, UsageError
from . import platform, state
from .api import GL, create, delete, query, text
from .context import Context, claim_process

_PARTS_OF_4_5 = (
    "direct_state_access get_texture_sub_image compute_shader shader_image_load_store buffer_storage copy_image "
    "clear_texture multi_bind texture_buffer_range framebuffer_no_attachments program_interface_query clip_control "
    "viewport_array shader_storage_buffer_object"
)
_ASK_FOR_4_5 = (
    "Ask for 4.5 when you make the context: CONTEXT_VERSION_MAJOR 4 and CONTEXT_VERSION_MINOR 5 in glfw, "
    "require=450 in moderngl."
)
_MAKE_CURRENT = "Make it current first, as with glfw.make_context_current(window)."
_MOST_ERRORS = 8
"""GL keeps one flag for each kind of error, but a lost context may report for ever."""


class CallerContext(Context):
    """Whatever is current when this is made, through EGL, GLX or WGL. We never switch contexts: the caller does."""

    def __init__(self) -> None:
        claim_process()
        version = text(GL.glGetString(GL.GL_VERSION))
        if not version:
            raise UsageError("no OpenGL context is current in this thread", fix=f"Create one. {_MAKE_CURRENT}")
        with _errors_set_aside():
            _require_features(version)
            profile = query(GL.glGetIntegerv, GL.GL_CONTEXT_PROFILE_MASK)
            # A context's handle can be reused once it is destroyed. A framebuffer with a random size is ours alone.
            self._mark = create(GL.glCreateFramebuffers)
            sides = (GL.GL_FRAMEBUFFER_DEFAULT_WIDTH, GL.GL_FRAMEBUFFER_DEFAULT_HEIGHT)
            self._mark_size = {side: 1 + secrets.randbelow(16384) for side in sides}
            for side, length in self._mark_size.items():
                GL.glNamedFramebufferParameteri(self._mark, side, length)
        self.display = platform.current().display
        self._copier_state = state.copier_settings()
        self._transfer_state = state.transfer_settings()
        self._all_state = state.all_settings(compatibility=not profile & GL.GL_CONTEXT_CORE_PROFILE_BIT)
        self._borrowed: list[state.Setting] | None = None
        super().__init__()

    def _check_version(self) -> None:
        """`_require_features` has decided."""

    def is_current(self) -> bool:
        # With no context, Windows answers only the functions of OpenGL 1.1. Others may crash.
        if (platform.WINDOWS and not platform.current().handle) or not GL.glIsFramebuffer(self._mark):
            return False
        ask = functools.partial(query, GL.glGetNamedFramebufferParameteriv, self._mark)
        return all(ask(side) == length for side, length in self._mark_size.items())

    def reclaim(self) -> None:
        if not self._gone and not self.is_current():
            self.check_reset()  # a context that is lost knows none of its objects
            raise UsageError("the GL context in which this was opened is not the current one", fix=_MAKE_CURRENT)

    def check_reset(self) -> None:
        if not platform.WINDOWS or platform.current().handle:
            super().check_reset()

    def prepare_to_close(self) -> None:
        """A program may destroy its window first, or lose its context to a reset. Nothing is then left to delete."""
        self._gone = self._gone or bool(self._reset) or not GL.glGetString(GL.GL_VERSION)
        self.reclaim()

    def _activate(self) -> AbstractContextManager[None]:
        return self._borrow(self._all_state)

    def for_copies(self, *, transfers: bool) -> AbstractContextManager[None]:
        """Like `current()` but much cheaper, for the copy pass alone, or with `transfers` and blits as well."""
        self.owner.check()
        return self._borrow(self._transfer_state if transfers else self._copier_state)

    @contextlib.contextmanager
    def _borrow(self, settings: list[state.Setting]) -> Iterator[None]:
        outer = self._borrowed
        if self._gone or outer is settings or outer is self._all_state:
            yield
            return
        self.reclaim()
        if _capturing():
            raise UsageError("transform feedback is active in this context", fix="End or pause it first.")
        with _errors_set_aside():
            found = state.neutralise(settings)
            self._borrowed = settings
            try:
                yield
            finally:
                self._borrowed = outer
                if self.is_current():
                    state.restore(settings, found)

    def _destroy(self) -> None:
        if not self._gone:
            delete(GL.glDeleteFramebuffers, self._mark)


def _capturing() -> bool:
    """GL then refuses a change of program."""
    ask = functools.partial(query, GL.glGetIntegerv)
    return bool(ask(GL.GL_TRANSFORM_FEEDBACK_ACTIVE)) and not ask(GL.GL_TRANSFORM_FEEDBACK_PAUSED)


def _require_features(version: str) -> None:
    """Drivers give later features to a context that asked for less, as extensions."""
    if version.startswith("OpenGL ES"):
        raise MachineError(f"the current context is {version}, and Crossframe needs desktop OpenGL", fix=_ASK_FOR_4_5)
    if (query(GL.glGetIntegerv, GL.GL_MAJOR_VERSION), query(GL.glGetIntegerv, GL.GL_MINOR_VERSION)) < (4, 5):
        count = query(GL.glGetIntegerv, GL.GL_NUM_EXTENSIONS)
        offered = {text(GL.glGetStringi(GL.GL_EXTENSIONS, index)) for index in range(count)}
        if missing := [name for name in _PARTS_OF_4_5.split() if f"GL_ARB_{name}" not in offered]:
            raise MachineError(
                f"the current context is OpenGL {version}, and has no GL_ARB_{missing[0]}", fix=_ASK_FOR_4_5
            )


def _take_errors() -> list[int]:
    codes: list[int] = []
    while len(codes) < _MOST_ERRORS and (code := GL.glGetError()):
        codes.append(code)
    return codes


@contextlib.contextmanager
def _errors_set_aside() -> Iterator[None]:
    """The caller's pending errors are not taken for ours, and wait for it afterwards; ours never reach it."""
    pending = _take_errors()
    try:
        yield
    finally:
        _take_errors()
        for code in pending:  # the only way to set a flag is a call that fails, and so does nothing else
            if code == GL.GL_INVALID_ENUM:
                GL.glDepthFunc(0)
            elif code == GL.GL_INVALID_VALUE:
                GL.glLineWidth(0)
            elif code == GL.GL_INVALID_OPERATION:
                GL.glUnmapNamedBuffer(0)
