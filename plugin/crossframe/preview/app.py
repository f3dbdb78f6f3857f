"""The window, and the loop that keeps it up to date."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import glfw

from ..errors import CrossframeError, MachineError
from ..gl import GL, Texture, WindowContext
from ..gl.draw import framebuffer
from ..interop.machine import Machine
from ..signals import uninterrupted
from ..spec.document import Document
from ..spec.settings import read_settings
from .controls import KEYS, Controls
from .live_player import LivePlayer
from .screen import Notice, Screen, shape_of
from .still import save_still

_POLL = 0.1
"""Seconds between looks at the files."""
_SLICE, _REPLAY_SLICE = 1 / 60, 0.1
"""Seconds of rendering after which the window gets its turn."""
_NOTE = 3.0
_LEAST_WIDTH = 640


def preview(
    file: str,
    overrides: Mapping[str, Any],
    variables: Mapping[str, Any],
    device: str,
    route: str | None,
    node: str | None,
    outputs: bool,
) -> None:
    """Show a pipeline until the window is closed."""

    def load() -> Document:
        return Document.load(file).with_variables(variables).override(overrides)

    settings = read_settings(load())
    with ExitStack() as stack:
        window = stack.enter_context(_open_window())
        machine = stack.enter_context(Machine(device, route or settings.route, context=window))
        stack.enter_context(machine.current())
        player = LivePlayer(load, machine, node, outputs=outputs)
        stack.callback(player.stop)
        stopped = stack.enter_context(uninterrupted(once=True)) if outputs else []
        App(window, player, Path(file)).run(lambda: bool(stopped) or (outputs and player.has_ended))
        stopped.clear()
        player.finish()


def _open_window() -> WindowContext:
    """Hidden until the picture's size is known."""
    try:
        return WindowContext(size=(_LEAST_WIDTH, 360))
    except MachineError as error:
        fix = "A preview needs a desktop with OpenGL 4.5. Without one, use `crossframe studio` or `crossframe render`."
        raise MachineError(error.cause, fix=fix) from None


class App:
    def __init__(self, window: WindowContext, player: LivePlayer, file: Path) -> None:
        self._window, self._player, self._file = window, player, file
        self._screen = Screen(window, max(glfw.get_window_content_scale(window.window)[0], 1))
        self._reader = framebuffer(window)
        self._controls = Controls(window, player, self._screen, self._save)
        self._dirty = True
        self._note, self._note_until = Notice(), 0.0
        self._reported = self._title = ""

    def run(self, is_over: Callable[[], bool]) -> None:
        player, handle = self._player, self._window.window
        if player.is_live or not player.is_stream:  # whose first frame may be a long time coming
            player.work()
        self._show_window()
        _say(f"Showing {self._file}. H lists the keys.")
        polled = time.monotonic()
        while not (glfw.window_should_close(handle) or is_over()):
            if self._dirty:
                self._draw()
            self._wait(polled + _POLL)
            if time.monotonic() >= polled + _POLL:
                player.poll()
                polled = time.monotonic()
            self._dirty |= self._controls.handle()
            self._render()
            self._report()

    def _show_window(self) -> None:
        """Show the window at the picture's own size, but large enough to read and small enough for the display."""
        handle, monitor = self._window.window, glfw.get_primary_monitor()
        if self._player.picture:
            density = self._window.size[0] / glfw.get_window_size(handle)[0]
            width, height = (side / density for side in shape_of(self._player.picture.image))
            bar = self._screen.bar_height / density
            room = glfw.get_monitor_workarea(monitor)[2:] if monitor else (1920, 1080)
            zoom = min(max(_LEAST_WIDTH // width, 1), 0.9 * room[0] / width, (0.9 * room[1] - bar) / height)
            least = min(_LEAST_WIDTH, 0.9 * room[0])
            glfw.set_window_size(handle, round(max(width * zoom, least)), max(round(height * zoom + bar), 1))
        glfw.show_window(handle)
        glfw.swap_interval(0 if self._player.is_live else 1)  # a hidden window must not hold a stream up

    def _wait(self, until: float) -> None:
        player, now = self._player, time.monotonic()
        seconds = until - now
        if player.is_running:
            player.wait(max(min(seconds, _SLICE), 0))
            seconds = 0
        elif player.behind:
            seconds = 0
        elif player.playhead.playing and not (player.error or player.is_live):
            seconds = min(seconds, player.playhead.time_to_next(now))
        if seconds > 0:
            glfw.wait_events_timeout(seconds)
        else:
            glfw.poll_events()

    def _render(self) -> None:
        player = self._player
        until = time.monotonic() + (_SLICE if player.replayed is None else _REPLAY_SLICE)
        while (now := time.monotonic()) < until:
            player.advance(now)
            if not player.behind:
                break
            player.work()
            self._dirty = True
            if player.may_skip or player.is_live:  # a second frame would only replace this one
                break

    def _report(self) -> None:
        """Tell the terminal of each new error, and of its end."""
        player = self._player
        text = f"{player.error.users_traceback()}error: {player.error}" if player.error else ""
        if text != self._reported and player.is_settled:
            _say(text or "The error is gone.")
            self._reported, self._dirty = text, True
        if self._note.text and time.monotonic() > self._note_until:
            self._note, self._dirty = Notice(), True

    def _save(self, suffix: str) -> None:
        player = self._player
        if player.behind and player.replayed is None:  # a step that came just before has not been rendered yet
            player.work()
        if player.picture and player.shown:
            node, index = player.shown
            try:
                path = save_still(player.picture, Path(), f"{self._file.stem}-{node}-{index:04}", suffix)
                self._note = Notice(f"Saved {path}")
            except CrossframeError as error:
                self._note = Notice(f"error: {error}", is_error=True)
            self._note_until = time.monotonic() + _NOTE
            _say(self._note.text)

    def _draw(self) -> None:
        player, playhead, size = self._player, self._player.playhead, self._window.size
        self._dirty = False
        if min(size) > 0:  # not minimised
            played = (playhead.index + 1) / playhead.length if playhead.length else 0
            self._present(self._screen.draw(size, player.picture, self._status(), played, self._notice()))
        state = "error" if player.error else "working" if player.replayed is not None else ""
        state = state or ("playing" if playhead.playing else f"frame {playhead.index}")
        if (title := f"{self._file.name}: {player.view}, {state} - Crossframe") != self._title:
            glfw.set_window_title(self._window.window, title.encode(errors="replace").decode())
            self._title = title

    def _present(self, screen: Texture) -> None:
        corners = (0, 0, *screen.image.size)
        GL.glNamedFramebufferTexture(self._reader.name, GL.GL_COLOR_ATTACHMENT0, screen.name, 0)
        GL.glBlitNamedFramebuffer(self._reader.name, 0, *corners, *corners, GL.GL_COLOR_BUFFER_BIT, GL.GL_NEAREST)
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, 0)
        self._window.present()

    def _status(self) -> str:
        player, playhead = self._player, self._player.playhead
        parts = [
            player.view,
            f"{playhead.index}{f'/{playhead.length}' if playhead.length else ''}",
            player.status or f"{playhead.seconds:.2f} s",
            "" if playhead.playing else "paused",
            "" if player.replayed is None else f"replaying {player.replayed}",
            str(player.picture.image) if player.picture else "",
        ]
        return "  ".join(filter(None, parts))

    def _notice(self) -> Notice:
        if self._controls.helping:
            return Notice(KEYS)
        if self._note.text or not self._player.error:
            return self._note
        # The error first, since a long traceback is cut off; and paths as short as they can be.
        error = self._player.error
        calls = [line for line in error.users_traceback().splitlines()[1:-1] if line.strip(" ^~")]
        text = "\n".join([str(error), *calls])
        return Notice(text.replace(f"{self._file.absolute().parent}{os.sep}", ""), is_error=True)


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
