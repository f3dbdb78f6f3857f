"""`Commands`: what the server may ask of the engine."""

from __future__ import annotations

import queue
from collections.abc import Callable
from pathlib import Path
from typing import Any

from crossframe.errors import CrossframeError

from ..messages import Message
from .display import Look
from .player import StudioPlayer
from .taps import Taps
from .trial import refusal_of_wire
from .viewer import Viewer


class Commands:
    """Each topic that the server sends is one of the `on_` methods. `reply` answers a command that has an `asker`."""

    def __init__(
        self, path: Path, player: StudioPlayer, viewer: Viewer, taps: Taps, reply: Callable[[str, Any], None]
    ) -> None:
        self._path, self._player, self._viewer, self._taps, self._reply = path, player, viewer, taps, reply
        self.wants_picture = False
        """A command has changed how the frame is shown, so the viewer must send it again."""

    def obey(self, commands: queue.SimpleQueue[Message], wait: float) -> bool:
        """Carry out all that are waiting, after at most `wait` seconds. True if the user is at work on the picture.

        Of the values that one drag has gone through, only the last is set.
        """
        try:
            waiting = [commands.get(timeout=wait)]
        except queue.Empty:
            return False
        while not commands.empty():
            waiting.append(commands.get())
        last_drags = {message.value["key"]: message for message in waiting if message.topic == "drag"}
        for message in waiting:
            if message.topic != "drag" or message is last_drags[message.value["key"]]:
                getattr(self, f"on_{message.topic}")(**message.value)
        return any(message.topic in ("drag", "seek", "mouse", "view") for message in waiting)

    def on_view(self, links: list[str]) -> None:
        self._player.watch(links[:2])

    def on_skip(self, node: str) -> None:
        self._player.skip(node)

    def on_play(self, playing: bool) -> None:
        self._player.play(playing)

    def on_seek(self, index: int) -> None:
        self._player.seek(index)

    def on_rewind(self) -> None:
        self._player.rewind()

    def on_drag(self, key: str, value: Any) -> None:
        self._player.drag(key, value)

    def on_release(self, is_saved: bool) -> None:
        self._player.release(is_saved=is_saved)

    def on_mouse(self, action: str, x: float, y: float) -> None:
        mouse = self._player.mouse
        mouse.release() if action == "up" else (mouse.press if action == "down" else mouse.move)(x, y)

    def on_look(self, channel: str, range: list[float] | None, room: list[int]) -> None:
        look = Look(channel, (range[0], range[1]) if range and range[0] != range[1] else None)
        self.wants_picture |= look != self._viewer.look
        self._viewer.look, self._viewer.room = look, (max(room[0], 16), max(room[1], 16))

    def on_pace(self, budget: int) -> None:
        self._viewer.budget = budget

    def on_pixels(self, area: list[int] | None) -> None:
        self._viewer.area = (area[0], area[1], area[2], area[3]) if area else None
        self._viewer.send_pixels()

    def on_table(self, row: int, column: int) -> None:
        self._viewer.corner, self.wants_picture = (max(row, 0), max(column, 0)), True

    def on_options(self, times: bool, thumbnails: bool) -> None:
        if (times, thumbnails) != (self._taps.is_timing, self._taps.takes_thumbnails):
            self._taps.is_timing, self._taps.takes_thumbnails = times, thumbnails
            self._player.replan()

    def on_extremes(self, asker: str) -> None:
        self._reply(asker, {"range": self._viewer.extremes()})

    def on_trial(self, asker: str, file: str, text: str, link: str, node: str) -> None:
        try:
            refusal = refusal_of_wire(self._path, Path(file), text, link, node, self._player.run.instances)
        except CrossframeError:  # another file is wrong, which is no reason against the wire
            refusal = None
        self._reply(asker, {"refusal": refusal})
