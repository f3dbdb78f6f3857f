"""`Engine`: renders the wanted frame, reports to the server, and fills the time between with slower things."""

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
from .commands import Commands
from .display import Display
from .facts import Chains, facts_of, files_of, plan_render
from .moments import moments
from .player import StudioPlayer
from .problems import Warnings, as_problem
from .pruning import Healthy
from .speaker import Speaker, sound_of
from .stills import may_run_twice, take_still
from .taps import Taps
from .thumbnails import Thumbnails
from .viewer import Viewer

_POLL = 0.02
"""Seconds between looks at the files. A save counts at the second look, when the file is at rest."""
_REPORT = 0.5
"""Seconds between reports of times, and signs of life."""
_UNSEEN = 1_000_000_000
"""Nanoseconds for which a save may not have been taken up."""
_QUIET = 0.25
"""Seconds after a command or a load before slow things start."""
_THUMBNAIL_SHARE = 0.1
"""The share of the rendering time that thumbnails get when there is no idle time."""


class Engine:
    """The loop of the studio's child process. Use it inside `machine.current()`."""

    def __init__(self, path: Path, machine: Machine, send: Callable[..., None], enter: Callable[[str], None]) -> None:
        self._machine, self._send, self._enter = machine, send, enter
        display = Display(machine.gl)
        self._thumbnails = Thumbnails(machine.gl, display, send)
        self._taps = Taps(self._thumbnails, enter)
        self._player = StudioPlayer(path, machine, self._taps, self._note_load)
        self._viewer = Viewer(display, self._player.results, send)
        self.speaker, self._chains = Speaker(self._reply), Chains()
        self._commands = Commands(path, self._player, self._viewer, self._taps, self._reply)
        self._warnings = Warnings(self._instance_of)
        self._said: dict[str, Any] = {}
        self._chores: Iterator[None] = iter(())
        self._later_errors: list[CrossframeError] = []
        self._is_new, self._is_warm = False, False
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
            if self._commands.wants_picture:
                self._commands.wants_picture = False
                self._viewer.show()
            self._report()
            self._use_spare_time(commands)

    def _obey(self, commands: queue.SimpleQueue[Message], wait: float = 0) -> None:
        if self._commands.obey(commands, wait):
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
            self._commands.wants_picture = False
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
        """Work out fused chains and missing thumbnails, one step at a time, so that a command never waits long."""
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
