"""`LiveReader`: what a source node needs of a stream, a camera, a screen or a microphone."""

from __future__ import annotations

import time
import warnings
import weakref
from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import av

from ...arrays import Array
from ...errors import CrossframeWarning
from ...realtime import Due
from ..convert import Layout, Margins
from ..ffmpeg import as_text
from ..fit import FitMode
from ..sound.layouts import usual_layout
from ..video_in.video_probe import Codes, Header, Overrides, Picture
from .address import Address
from .connection import PAUSES, Connection
from .decoding import Decoding
from .faults import RECONNECT, Lost, unreadable
from .feed import Feed
from .inbox import Inbox, Joined
from .inputs import Track
from .pictures import BLACK, LivePictures
from .probe import Found, probe
from .sound import LiveSound
from .stamps import to_the_millisecond
from .web import Download, file_or_response

if TYPE_CHECKING:
    from ...cuda import Device


class LiveReader:
    """Reads a network stream, a camera, a screen or a microphone for a source node.

    Call `connect`, `describe` and `start`, then `read` for each frame, and `close` at the end. With `reconnect`, the
    reader keeps trying while the source is away. `timeout` is in seconds.
    """

    feed: Feed
    """From `describe` on: the `LiveSource` that the node gives as its `Source.live`."""
    pictures: LivePictures | None = None
    """From `describe` on: what converts the source's pictures. None for a source that has only sound."""
    fps: Fraction | None = None
    """From `describe` on: the source's frame rate. None for a source that has only sound."""

    def __init__(self, address: Address, *, reconnect: bool, timeout: float) -> None:
        self.address, self._timeout, self._inbox = address, timeout, Inbox(reconnect)
        self._leave: weakref.finalize[Any, Any] | None = None
        self._response: Any = None
        self._has_warned = False
        self._decoding: Decoding | None = None

    def download(self, has_size: bool) -> Download | None:
        """Before `connect`: if the address is that of a file on the web, download the file. Otherwise return None."""
        if self.address.kind != "web":
            return None
        while isinstance(found := file_or_response(self.address, self._timeout), Lost):
            self._wait_for_it(found, starts_black=has_size)
            if has_size:
                return None
        if isinstance(found, Download):
            return found
        self._response = found
        return None

    def connect(self, options: Mapping[str, Any]) -> None:
        """Begin to connect, with these FFmpeg options. It does not wait, so many sources can connect at once."""
        if not self._leave:
            connection = Connection.join(self._inbox, self.address, as_text(options), self._timeout, self._response)
            self._leave = weakref.finalize(self, connection.leave, self._inbox)

    def describe(
        self,
        *,
        size: tuple[int, int] | None,
        fps: Fraction | None,
        fit: FitMode | None,
        deinterlace: bool | Literal["fields"],
        **overrides: Any,
    ) -> None:
        """Wait for the first picture, and set `feed`, `pictures` and `fps`.

        With `reconnect` and a `size`, a source that is away is not waited for: it starts as black, at `fps`.
        """
        while isinstance(found := probe(self._inbox, self.address.is_device), Lost):
            self._wait_for_it(found, starts_black=size is not None)
            if size:
                found = _stand_in(size)
                break
        self._found, (video, audio, _) = found, found.joined
        if video and video.header:
            layout, name = Layout.of(found.frame.format.name), self.address.name
            picture = Picture.of(Path(name), video.header, found.frame, layout, Overrides(**overrides))
            self.pictures = LivePictures(picture, fit, deinterlace, name)
            self.fps = (found.fps or fps or Fraction(30)) * (1 + (deinterlace == "fields"))
        self.feed = feed = Feed(self.fps, self._inbox.reconnect, self._start_sound)
        if audio:
            feed.sound = LiveSound(usual_layout(audio.settings.get("layout") or av.AudioLayout("stereo")), feed.stamps)

    def _wait_for_it(self, lost: Lost, starts_black: bool = False) -> None:
        cause = str(lost.cause)
        if lost.is_for_good or not self._inbox.reconnect:
            raise unreadable(self.address, cause, lost.fix or (None if self.address.kind == "pipe" else RECONNECT))
        then = "It is black until it comes." if starts_black else "Waiting for it. With a `size:`, it starts as black."
        if not self._has_warned:
            warnings.warn(f"{self.address} is away ({cause}). {then}", CrossframeWarning, stacklevel=1)
        self._has_warned = True
        time.sleep(0 if starts_black else PAUSES[-1])

    def start(self, device: Device | None, hardware: bool | str, is_data: bool, fps: Fraction) -> None:
        """Decode pictures from now on, for a pipeline at `fps`. A reader that is never started gives only its sound."""
        assert self.pictures and self._found.joined.video
        self.pictures.use(device, self._found.joined.video.codec, hardware, is_data)
        self.feed.expect_pictures(fps)
        if not self._inbox.joined:
            self.feed.add(Due(to_the_millisecond(now := time.monotonic()), now), BLACK)
        self._decoding = Decoding(self.address, self._inbox, self.feed, self.pictures, device)

    def _start_sound(self) -> None:
        self._decoding = self._decoding or Decoding(self.address, self._inbox, self.feed, None, None)

    def read(self, target: Array) -> None:
        """Put the picture that `feed` has chosen for the present frame into `target`."""
        assert self.pictures
        self.pictures.put(self.feed.picture, target)

    def close(self) -> None:
        """Leave the connection, and stop decoding."""
        if self._leave:
            self._leave()
        if self._decoding:
            self._decoding.stop()
            self.feed.close()
        if self.pictures:
            self.pictures.close()


def _stand_in(size: tuple[int, int]) -> Found:
    """What most streams are: H.264 in 4:2:0, with stereo sound."""
    frame = av.VideoFrame(*size, "yuv420p")
    header = Header("", "h264", Codes(None, None, None, None), "progressive", Fraction(1), Margins())
    return Found(Joined(Track("h264", {}, (), header), Track("aac", {}), "as it comes"), frame, None)
