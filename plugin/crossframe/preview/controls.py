"""`Controls`: what the keys and the mouse do."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable

import glfw

from ..gl import WindowContext
from .player import Player
from .screen import Screen

KEYS = """\
Space        play or pause
Left, Right  step a frame; with Shift, a second
Home, End    the first frame; the last
Up, Down     the node before; the next
S            save a PNG; with Shift, an EXR
R            reload
H            this list
Esc, Q       quit"""


class Controls:
    """`save` is given the suffix of the still to save."""

    def __init__(self, window: WindowContext, player: Player, screen: Screen, save: Callable[[str], None]) -> None:
        self.helping = False
        """The list of keys is wanted."""
        self._window, self._player, self._screen, self._save = window, player, screen, save
        self._events: deque[Callable[[], None]] = deque()
        self._scrubbing = False
        self._cursor = glfw.get_cursor_pos(window.window)
        self._listen(glfw.set_key_callback, self._on_key)
        self._listen(glfw.set_mouse_button_callback, self._on_button)
        self._listen(glfw.set_cursor_pos_callback, self._on_cursor)
        self._listen(glfw.set_framebuffer_size_callback, lambda *_: None)
        self._listen(glfw.set_window_refresh_callback, lambda: None)

    def _listen(self, register: Callable[..., object], handler: Callable[..., None]) -> None:
        """Handlers run from our own loop, where they may render and raise."""
        register(self._window.window, lambda _, *details: self._events.append(lambda: handler(*details)))

    def handle(self) -> bool:
        """Act on the events that glfw has delivered, and say whether there were any."""
        any_came = bool(self._events)
        while self._events:
            self._events.popleft()()
        return any_came

    def _on_key(self, key: int, scancode: int, action: int, modifiers: int) -> None:
        if action == glfw.RELEASE:
            return
        player, playhead = self._player, self._player.playhead
        if key in (glfw.KEY_LEFT, glfw.KEY_RIGHT):
            direction = 1 if key == glfw.KEY_RIGHT else -1
            player.play(False)
            player.seek(playhead.a_second_away(direction) if modifiers & glfw.MOD_SHIFT else playhead.index + direction)
        elif key in (glfw.KEY_UP, glfw.KEY_DOWN):
            player.show(player.views.beside(player.view, 1 if key == glfw.KEY_DOWN else -1))
        elif action == glfw.REPEAT:
            return
        elif key == glfw.KEY_SPACE:
            player.play(not playhead.playing)
        elif key == glfw.KEY_HOME:
            player.rewind()
        elif key == glfw.KEY_END and playhead.length:
            player.play(False)
            player.seek(playhead.length - 1)
        elif key == glfw.KEY_ESCAPE:
            self._on_letter("q", False)
        elif glfw.KEY_SPACE < key <= glfw.KEY_WORLD_2:
            # The letter on the key's cap, in the user's layout; in one without Latin letters, where it is in the US.
            name = glfw.get_key_name(key, scancode) or ""
            self._on_letter(name if name.isascii() else chr(key), bool(modifiers & glfw.MOD_SHIFT))

    def _on_letter(self, letter: str, shifted: bool) -> None:
        match letter.lower():
            case "q":
                glfw.set_window_should_close(self._window.window, True)
            case "h":
                self.helping = not self.helping
            case "r":
                self._player.reload()
            case "s":
                self._save(".exr" if shifted else ".png")

    def _on_button(self, button: int, action: int, modifiers: int) -> None:
        if button != glfw.MOUSE_BUTTON_LEFT:
            return
        if action == glfw.RELEASE:
            self._scrubbing = False
            self._player.mouse.release()
        elif self._pixel()[1] < self._screen.bar_height:
            self._scrubbing = True
            self._player.play(False)
            self._on_cursor(*self._cursor)
        elif (at := self._in_picture()) and all(0 <= part <= 1 for part in at):
            self._player.mouse.press(*at)

    def _on_cursor(self, x: float, y: float) -> None:
        self._cursor, player = (x, y), self._player
        if self._scrubbing and player.playhead.length:
            player.seek(int(self._pixel()[0] / max(self._window.size[0], 1) * player.playhead.length))
        elif at := self._in_picture():
            player.mouse.move(*at)

    def _pixel(self) -> tuple[float, float]:
        """The cursor in the framebuffer, from the bottom left."""
        (width, height), (x, y) = self._window.size, self._cursor
        density = width / max(glfw.get_window_size(self._window.window)[0], 1)
        return x * density, height - y * density

    def _in_picture(self) -> tuple[float, float] | None:
        picture = self._player.picture
        return self._screen.area(picture.image, self._window.size).fraction(*self._pixel()) if picture else None
