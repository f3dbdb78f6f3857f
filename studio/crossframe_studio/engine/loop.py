"""`Engine`: does what the server asks, renders the wanted frame, and fills the time between with slower things."""

from __future__ import annotations

import queue
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from crossframe.errors import CrossframeError
from crossframe.interop.machine import Machine

from ..messages import Message
from .display import Display, Look
from .facts import Chains, facts_of, files_of, plan_render
from .moments import moments
from .player import StudioPlayer
from .problems import Warnings, as_problem
from .pruning import Healthy
from .speaker import Speaker, sound_of
from .stills import may_run_twice, take_still
from .taps import Taps
from .thumbnails import Thumbnails
from .trial import refusal_of_wire
from .viewer import Viewer

_POLL = 0.02
"""Seconds between looks at the files. A save is seen at the second."""
_REPORT = 0.5
"""Seconds between reports of times, and signs of life."""
_UNSEEN = 1_000_000_000
"""Nanoseconds for which a save may not have been taken up."""
_QUIET = 0.25
"""Seconds after a command or a load before slow things start."""
_THUMBNAIL_SHARE = 0.1
"""Of the time that frames take, when there is none to spare."""


class Engine:
    """Use it inside `machine.current()`. Each topic that it is sent is one of its `on_` methods."""

    def __init__(self, path: Path, machine: Machine, send: Callable[..., None], enter: Callable[[str], None]) -> None:
        self._path, self._machine, self._send, self._enter = path, machine, send, enter
        display = Display(machine.gl)
        self._thumbnails = Thumbnails(machine.gl, display, send)
        self._taps = Taps(self._thumbnails, enter)
        self._player = StudioPlayer(path, machine, self._taps, self._note_load)
        self._viewer = Viewer(display, self._player.results, send)
        self.speaker, self._chains = Speaker(self._reply), Chains()
        self._warnings = Warnings(self._instance_of)
        self._said: dict[str, Any] = {}
        self._chores: Iterator[None] = iter(())
        self._later_errors: list[CrossframeError] = []
        self._is_new, self._wants_picture, self._is_warm = False, False, False
        self._polled = self._reported = self._disturbed = self._spare = 0.0

    def run(self, commands: queue.SimpleQueue[Message]) -> None:
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = self._warnings.note  # type: ignore[assignment]
        machine, player = self._machine, self._player
        self._send(
            "machine", {"gl": machine.renderer, "arrays": f"CuPy on {machine.name}" if machine.cuda else "NumPy"}
        )
        while True:
            self._obey(commands)
            if time.monotonic() >= self._polled + _POLL:
                player.poll()
                self._polled = time.monotonic()
            player.advance(time.monotonic())
            if player.behind:
                self._render()
            if self._wants_picture:
                self._wants_picture = False
                self._viewer.show()
            self._report()
            self._use_spare_time(commands)

    def _obey(self, commands: queue.SimpleQueue[Message], wait: float = 0) -> None:
        """Of the values that one drag has gone through, only the last is set."""
        try:
            waiting = [commands.get(timeout=wait)]
        except queue.Empty:
            return
        while not commands.empty():
            waiting.append(commands.get())
        last_drags = {message.value["key"]: message for message in waiting if message.topic == "drag"}
        for message in waiting:
            if message.topic != "drag" or message is last_drags[message.value["key"]]:
                getattr(self, f"on_{message.topic}")(**message.value)
        if any(message.topic in ("drag", "seek", "mouse", "view") for message in waiting):
            self._disturbed = time.monotonic()

    def _render(self) -> None:
        player, started = self._player, time.monotonic()
        before = player.run.frames
        if player.is_loading:
            self._send("alive", time.time_ns())
            self._say("player", self._state())
        player.work()
        self._enter("")
        if player.run.frames != before and player.shown:
            self._viewer.show({"index": player.shown[1], "time": player.seconds})
            self._wants_picture = False
            self._send_moments(player.shown[1])
            if self._taps.is_timing and not self._is_warm:  # a first frame compiles and allocates
                self._is_warm = True
                if player.may_skip:
                    self._taps.times()
                    player.redraw()
        self._spare += _THUMBNAIL_SHARE * (time.monotonic() - started)
        if player.error:
            self._report()
            self._require_device()

    def _send_moments(self, index: int) -> None:
        player = self._player
        found = dict(moments(player.healthy.graph, player.run, index, player.seconds)) if player.healthy else {}
        earlier = (topic.removeprefix("moment:") for topic in self._said if topic.startswith("moment:"))
        for name in {*found, *earlier}:
            self._say(f"moment:{name}", found.get(name))

    def _require_device(self) -> None:
        """After a kernel's fault or a reset of the GPU, only a new process can go on."""
        self._machine.gl.check_reset()
        if self._machine.cuda:
            self._machine.cuda.wait()

    def _use_spare_time(self, commands: queue.SimpleQueue[Message]) -> None:
        player, now = self._player, time.monotonic()
        is_playing = player.playhead.playing and not player.error
        until_next = 0.002 if player.is_live else player.playhead.time_to_next(now)
        free = 0 if player.behind else min(until_next, _POLL) if is_playing else _POLL
        until, is_busy = now + free + min(self._spare, _POLL), False
        while time.monotonic() < until and (commands.empty() or self._spare > 0) and self._thumbnails.send_one():
            is_busy = True
            self._spare = max(self._spare - (time.monotonic() - now), 0) if not free else 0
        if not (player.behind or is_playing):
            self._viewer.sharpen()
        if now >= self._disturbed + _QUIET and commands.empty() and not player.is_loading:
            is_busy |= next(self._chores, True) is None
        if not is_busy:
            self._obey(commands, max(now + free - time.monotonic(), 0))

    def _note_load(self) -> None:
        self._is_new, self._is_warm, self._later_errors = True, False, []
        self._disturbed, self._chores = time.monotonic(), iter(())

    def _report(self) -> None:
        player = self._player
        if self._is_new:
            self._is_new = False
            self._describe_load()
        errors = [*player.errors, *self._later_errors]
        if (key := (errors, self._warnings.current())) != self._said.get("errors"):
            self._said["errors"] = key
            self._say("problems", [*map(as_problem, errors), *key[1]])
        self._say("player", self._state())
        if time.monotonic() >= self._reported + _REPORT:
            self._reported = time.monotonic()
            self._send("alive", time.time_ns() - _UNSEEN)
            if self._is_warm and not (player.behind and not player.playhead.playing) and (times := self._taps.times()):
                self._send("times", times)

    def _describe_load(self) -> None:
        player, healthy = self._player, self._player.healthy
        self._warnings.drop_outdated()
        if healthy and player.outline:
            self._say("facts", facts_of(healthy, player.outline, player.run))
            self._say("named", files_of(healthy, player.run))
            self._thumbnails.keep_only({*healthy.flat.entries, *healthy.document.left_out})
            self._chores = self._slow_things(healthy)
        if healthy and not player.error:
            self.speaker.sound = sound_of(healthy.graph, player.ports)

    def _slow_things(self, healthy: Healthy) -> Iterator[None]:
        """One step at a time, so that a command never waits long."""
        player, run = self._player, self._player.run
        try:
            plan = None if player.error else plan_render(healthy, run)
            self._say("chains", self._chains.of(plan, run) if plan else [])
        except CrossframeError as error:
            self._later_errors.append(error)
        yield
        running = {node.spec.own_name for node in run.plan.graph} if run.loaded and not player.error else set()
        broken: set[str] = healthy.graph.downstream(it.node for it in player.errors if it.node in healthy.flat.entries)
        for name in may_run_twice(healthy) if self._taps.takes_thumbnails else ():
            is_owed = not self._thumbnails.has(name) or not (name in running or player.playhead.playing or player.error)
            if is_owed and name not in broken:
                try:
                    take_still(healthy, name, self._machine, self._thumbnails, self._enter)
                except CrossframeError as error:
                    self._later_errors.append(error)
                    broken |= healthy.graph.downstream([error.node if error.node in healthy.flat.entries else name])
                self._enter("")
                yield

    def _state(self) -> dict[str, Any]:
        player, playhead = self._player, self._player.playhead
        return {
            "playing": playhead.playing,
            "index": playhead.index,
            "time": player.seconds,
            "length": None if player.is_live else playhead.length,
            "duration": playhead.length and playhead.timeline.time(playhead.length),
            "fps": playhead.timeline.fps,
            "live": player.is_live,
            "stream": player.is_stream,
            "status": player.status,
            "replayed": player.replayed,
            "working": player.is_loading,
            "stopped": bool(player.error),
            "showing": [port.name for port in player.ports],
            "hasSound": self.speaker.sound is not None,
        }

    def _say(self, topic: str, value: Any) -> None:
        if self._said.get(topic, self) != value:
            self._said[topic] = value
            self._send(topic, value)

    def _reply(self, asker: str, value: Any, data: bytes = b"") -> None:
        self._send(f"reply:{asker}", value, data)

    def _instance_of(self, name: str) -> object:
        return next((each for each in self._player.run.instances.everyone() if each.spec.name == name), None)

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
        self._wants_picture |= look != self._viewer.look
        self._viewer.look, self._viewer.room = look, (max(room[0], 16), max(room[1], 16))

    def on_pace(self, budget: int) -> None:
        self._viewer.budget = budget

    def on_pixels(self, area: list[int] | None) -> None:
        self._viewer.area = (area[0], area[1], area[2], area[3]) if area else None
        self._viewer.send_pixels()

    def on_table(self, row: int, column: int) -> None:
        self._viewer.corner, self._wants_picture = (max(row, 0), max(column, 0)), True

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
