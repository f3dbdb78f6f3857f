"""`Address`: where a stream, a camera or a screen is."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import PurePosixPath
from urllib.parse import quote, unquote

from ...addresses import Parts

_KINDS = {
    "rtsp": "rtsp",
    "rtsps": "rtsp",
    "rtmp": "rtmp",
    "rtmps": "rtmp",
    "udp": "udp",
    "http": "web",
    "https": "web",
    "x11": "screen",
    "alsa": "microphone",
}
_CAMERA = re.compile(r"/dev/(video\d+|v4l/.+)")
_SRT = (
    "PyAV has no SRT, so let ffmpeg relay it. To read: ffmpeg -i 'srt:...' -c copy -f mpegts - | crossframe render ...,"
    " with `path: '-'` and `live: true`. To send: write to udp://127.0.0.1:5000, and run"
    " ffmpeg -i udp://127.0.0.1:5000 -c copy -f mpegts 'srt:...'"
)
_UNSAFE = "@/?# "


@dataclass(frozen=True, repr=False)
class Address:
    """The address of a network stream, a camera, a screen or a microphone.

    An address prints as its `name`, which leaves out passwords and keys. `url`, `login` and `parts` may hold secrets.
    """

    kind: str
    """`rtsp`, `rtmp`, `udp`, `web`, `camera`, `screen`, `microphone` or `pipe`."""
    scheme: str
    parts: Parts

    @classmethod
    def parse(cls, text: str) -> Address | None:
        """Read an address. Returns None for a file's path, and raises `ValueError` for an unusable address."""
        if _CAMERA.fullmatch(text) and not os.path.isfile(text):
            return cls("camera", "", Parts("", "", text))
        scheme, slashes, rest = text.rstrip().partition("://")
        if (scheme := scheme.lower()) == "srt" and slashes:
            raise ValueError(_SRT)
        if not slashes or scheme not in _KINDS:
            return None
        kind = _KINDS[scheme]
        if kind in ("screen", "microphone"):
            return cls(kind, scheme, Parts("", rest, ""))
        parts = Parts.of(scheme, rest)
        host, port = re.fullmatch(r"(.*?)(?::(\d+))?", parts.host, re.DOTALL).groups()  # type: ignore[union-attr]
        is_whole = bool(port if kind == "udp" else host) and 0 < int(port or 1) < 2**16
        if not (parts.has_host and is_whole) or re.search(r"[\s\0]", parts.host) or re.search(r"[\0-\x1f]", rest):
            raise ValueError(f"expected a host and a port from 1 to 65535, as in {scheme}://127.0.0.1:8554")
        return cls(kind, scheme, parts)

    @classmethod
    def pipe(cls) -> Address:
        """The address of standard input."""
        return cls("pipe", "", Parts("", "", "standard input"))

    @property
    def url(self) -> str:
        """The whole address, with its login."""
        login = "".join(quote(letter, safe="") if letter in _UNSAFE else letter for letter in self.parts.login)
        return f"{self.scheme}://{login}{'@' * bool(login)}{self.parts.host}{self.parts.rest}"

    @property
    def login(self) -> tuple[str, str]:
        """The user's name and the password. Each is empty if the address has none."""
        user, _, password = self.parts.login.partition(":")
        return unquote(user), unquote(password)

    @property
    def file_name(self) -> str:
        """The last part of the address's path, without any query."""
        return PurePosixPath(unquote(re.split("[?#]", self.parts.rest)[0])).name

    @property
    def is_device(self) -> bool:
        """Whether this is a camera, a screen or a microphone."""
        return self.kind in ("camera", "screen", "microphone")

    @property
    def name(self) -> str:
        """The address as messages show it. A path may hold a key, so only the name of a file on the web is shown."""
        _, host, rest = self.parts
        if not self.scheme:
            return rest
        file = self.file_name if self.kind == "web" and "." in self.file_name else ""
        path = rest if rest in ("", "/") else f"/{file}" if rest == f"/{file}" else f"/.../{file}".rstrip("/")
        return f"{self.scheme}://{host}{path}"

    def __repr__(self) -> str:
        return self.name
