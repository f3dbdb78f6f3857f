"""`DeviceVideo`: which decoders work on a video, within what memory, and who takes over when one fails."""

from __future__ import annotations

import collections
import contextlib
import itertools
import warnings
import weakref
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from ...arrays import Array
from ...errors import FallbackWarning, PipelineError
from ...formats import Image
from ..files import cpu_count, unreadable
from ..surfaces import SURFACES
from ..yuv import FromPlanes, Planes
from .backwards import Backwards
from .dealer import Dealer
from .device_decoders import DeviceFrame, Nvdec, Uploading, nvdec_engines
from .video import Video

if TYPE_CHECKING:
    from ...cuda import Device

_EXACT = {
    "h264": ("Baseline", "Constrained Baseline", "Main", "High"),
    "hevc": ("Main", "Main 10"),
    "vp9": ("Profile 0", "Profile 2"),
}
"""Codecs whose standards fix every bit of a frame, with the profiles that NVDEC implements in full."""
_LEAST_PIXELS, _LEAST_FRAMES = 1280 * 720, 240
"""Smaller pictures do not repay NVDEC's cost for each frame, nor shorter clips that of starting it."""
_ENOUGH_ENGINES = 4
"""Beside this many, a GOP on the CPU is late for its turn, and holds up those behind it."""
_SHORTEST_SHARE = 24
_OWN_FRAMES = 32
"""About how many frames a decoder holds for itself."""
_MOST_BYTES = 8 << 30
_AHEAD_ALONE = 16
_MOST_IN_USE = 64
_FAILURES = PipelineError, RuntimeError, MemoryError
"""The last two are CuPy's, and PyAV's where a codec has no hardware decoder."""


class Refused(Exception):
    """Why NVDEC cannot decode this file."""


def warn_of_refusal(name: str, reason: object) -> None:
    """Tell a user who asked for NVDEC that a file or a live source does without it."""
    warnings.warn(f"{name} is decoded on the CPU, not NVDEC: {reason}", FallbackWarning, 1)


class Team(NamedTuple):
    """How many decoders of each kind work together."""

    nvdec: int
    cpu: int


def choose_teams(video: Video, hardware: bool | str, engines: int, cores: int, room: int) -> list[Team]:
    """The fastest first, and then those that take over. With none, the video is better decoded on the host.

    `room` is how many decoders the memory and the GOPs have room for.
    """
    codec, profile = video.codec
    exact, large = profile in _EXACT.get(codec, ()), video.image.width * video.image.height >= _LEAST_PIXELS
    engines *= bool(hardware) and video.picture.layout.name in SURFACES
    on_cpu = min(cores // 4, room)
    if hardware is True:
        teams = [Team(min(2 * engines, room) * exact, 0), Team(1, 0), Team(0, exact)]
    elif large and codec in _EXACT and room > 2 and video.times.count >= _LEAST_FRAMES:
        helping = on_cpu if engines * exact < _ENOUGH_ENGINES else 0
        on_nvdec = min(2 * engines * exact, room - bool(helping))  # a second decoder fills an engine's pauses
        teams = [Team(on_nvdec, min(helping, room - on_nvdec)), Team(0, on_cpu), Team(0, 1)]
        teams = teams if on_nvdec or on_cpu > 1 else []
    else:  # one NVDEC decoder is worth about six cores
        teams = [Team(1, 0), Team(0, exact)] if engines and large and cores < 6 else []
    return [team for team in dict.fromkeys(teams) if sum(team)]


def repays_nvdec(codec: str, image: Image) -> bool:
    """For one stream, which has a decoder to itself."""
    return codec in _EXACT and image.width * image.height >= _LEAST_PIXELS


class DeviceUnpacker:
    """Converts frames on the current stream, and keeps each until the GPU has read it."""

    def __init__(self, planes: Planes, device: Device) -> None:
        self._cuda = device.xp.cuda
        self._in_use: collections.deque[tuple[Any, DeviceFrame]] = collections.deque()
        self._packings = [FromPlanes(planes, interleaved) for interleaved in (False, True)]

    def unpack(self, frame: DeviceFrame, target: Array) -> None:
        stream, in_use = self._cuda.get_current_stream(), self._in_use
        if frame.filled:
            stream.wait_event(frame.filled)
        self._packings[frame.interleaved].unpack(frame.pointers, frame.pitches, frame.color, target)
        in_use.append((stream.record(self._cuda.Event(disable_timing=True)), frame))
        while in_use and (len(in_use) > _MOST_IN_USE or in_use[0][0].done):
            in_use[0][0].synchronize()
            in_use.popleft()

    def wait(self) -> None:
        while self._in_use:
            self._in_use[0][0].synchronize()
            self._in_use.popleft()


class DeviceVideo:
    """A video that is decoded into device memory, by threads of its own."""

    _open: ClassVar[weakref.WeakSet[DeviceVideo]] = weakref.WeakSet()
    """Those that are being read, which share the memory."""

    def __init__(self, video: Video, planes: Planes, device: Device, hardware: bool | str) -> None:
        """Raises `Refused` if `hardware` is true and NVDEC cannot start. Without `teams` it cannot be read."""
        self._video, self._planes, self._device, self._insists = video, planes, device, hardware is True
        if self._insists and planes.layout.name not in SURFACES:
            raise Refused(f"its pixel format is {planes.layout.name}")
        self._starts = video.index.gop_starts(_SHORTEST_SHARE)
        gops = sorted(b - a for a, b in itertools.pairwise([*self._starts, video.times.count]))
        self._ahead = gops[len(gops) * 9 // 10]
        self._budget = budget = min(device.free_memory() // 8, _MOST_BYTES)
        self._room = max(budget // ((self._ahead + _OWN_FRAMES) * planes.offsets[-1]), 1)
        room = min(self._room, len(gops))
        self.teams = choose_teams(video, hardware, 1, cpu_count(), room)
        if any(team.nvdec for team in self.teams):  # asking loads a library
            with device.current():
                self.teams = choose_teams(video, hardware, nvdec_engines(device.ordinal), cpu_count(), room)
        self._dealer: Dealer | Backwards | None = None
        self._backwards = False
        self._expected = range(video.times.count), False
        self._busy = 0.0
        self._unpacker = DeviceUnpacker(planes, device)
        if self.teams and (self._insists or not self.teams[-1].cpu):
            self._try_nvdec()

    def _try_nvdec(self) -> None:
        with contextlib.closing(self._deal_to(Team(1, 0))) as dealer:
            try:
                dealer.expected = range(1)
                dealer.frame(0)
            except _FAILURES as error:
                raise Refused("the card or its driver refused the stream") from error

    def _decoders(self, team: Team) -> list[Nvdec | Uploading]:
        kinds: list[type[Nvdec | Uploading]] = [*[Nvdec] * team.nvdec, *[Uploading] * team.cpu]
        return [kind(self._video, self._planes, self._device, len(kinds) == 1) for kind in kinds]

    def _deal_to(self, team: Team) -> Dealer:
        decoders = self._decoders(team)
        ahead, room, files = _AHEAD_ALONE if len(decoders) == 1 else self._ahead, self._room, self._open
        return Dealer(decoders, self._starts, self._video.times.count, ahead, lambda: room // max(len(files), 1))

    def expect(self, indices: range, loop: bool, sure: int = 0, *, backwards: bool = False) -> None:
        """The decoders for a long render start at once, while the rest of it is set up."""
        self._expected, self._backwards = (indices, loop), backwards
        if sure >= _LEAST_FRAMES and sum(self.teams[0]) > 1 and self._dealer is None and not backwards:
            self._open_dealer().get_ready()

    def busy(self) -> float:
        return self._busy + (self._dealer.busy if self._dealer else 0.0)

    def read(self, index: int, target: Array) -> bool:
        """Convert a frame into `target`, on the current stream. False for one that only the CPU can convert."""
        if (frame := self._decoded(index)) is not None:
            self._unpacker.unpack(frame, target)
        return frame is not None

    def _decoded(self, index: int) -> DeviceFrame | None:
        while True:
            dealer = self._dealer or (self._open_backwards() if self._backwards else self._open_dealer())
            try:
                return dealer.frame(index)
            except _FAILURES as error:
                self.close()
                self._take_over(index, error)

    def _open_dealer(self) -> Dealer:
        self._open.add(self)
        self._dealer = dealer = self._deal_to(self.teams[0])
        dealer.expected, dealer.loops = self._expected
        return dealer

    def _open_backwards(self) -> Backwards:
        self._open.add(self)
        room = max(self._room // len(self._open) - 1, 1)
        decoders, count = self._decoders(self.teams[0])[:room], self._video.times.count
        longest = max(self._budget // len(self._open) // (len(decoders) + 1) // self._planes.offsets[-1], 1)
        self._dealer = Backwards(decoders, self._starts, count, longest, self._expected[0])
        return self._dealer

    def _take_over(self, index: int, error: Exception) -> None:
        path, failed = self._video.path, self.teams[0]
        if len(self.teams) == 1:
            if failed.cpu and isinstance(error, PipelineError):
                raise error from None
            fix = "Set `hardware: false`." if failed.nvdec else None
            cause = error.cause.partition(": ")[2] if isinstance(error, PipelineError) else str(error)
            raise unreadable(path, f"{'NVDEC' if failed.nvdec else 'decoding'} fails at frame {index}: {cause}", fix)
        del self.teams[0]
        if self._insists and not self.teams[0].nvdec:
            warnings.warn(f"{path.name} is decoded on the CPU from frame {index}: NVDEC failed", FallbackWarning, 1)

    def close(self) -> None:
        """It can be read again afterwards."""
        self._open.discard(self)
        dealer, self._dealer = self._dealer, None
        try:
            self._unpacker.wait()
        finally:
            if dealer:
                dealer.close()
                self._busy += dealer.busy
