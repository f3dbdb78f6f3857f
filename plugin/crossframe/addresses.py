"""The parts of an address as people type it, and how to speak of one without giving its secrets away."""

from __future__ import annotations

import re
from typing import NamedTuple

_IN_TEXT = re.compile(
    r"(?<![A-Za-z])([A-Za-z][A-Za-z0-9]{1,7}):( ?//|/)(?!/)(\S{1,4096}?)(?=['\"`)\]},.:;]{0,4}(?!\S))"
)
"""A scheme, its slashes, and the rest up to any punctuation. A `Path` leaves one slash of the two."""
_HOST = re.compile(r"(\[[^\]]*\]|[^:]*)(:\d*(\.\d+)?)?")


class Parts(NamedTuple):
    login: str
    """A user, and perhaps a colon and a password."""
    host: str
    """With its port."""
    rest: str

    @classmethod
    def of(cls, scheme: str, text: str) -> Parts:
        """`text` follows the slashes. Cameras' passwords are often typed with a bare @, /, ? or # in them."""
        first = re.split("[/?#]", text, maxsplit=1)[0]
        runs_on = ":" in first and (scheme.startswith("rtsp") or not _HOST.fullmatch(first.rpartition("@")[2]))
        login = (text if runs_on else first).rpartition("@")[0]
        after = text[len(login) :].removeprefix("@")
        host = re.split("[/?#]", after, maxsplit=1)[0]
        return cls(login, host, after[len(host) :])

    @property
    def has_host(self) -> bool:
        return bool(_HOST.fullmatch(self.host))


def without_secrets(text: str) -> str:
    """Text in which no address has a user, a password or a query, and none but a web address has a path."""
    return _IN_TEXT.sub(_shown, text) if ":/" in text or ": //" in text else text


def _shown(match: re.Match[str]) -> str:
    scheme, slashes, text = match.groups()
    parts = Parts.of(scheme.lower(), text)
    if not parts.has_host:  # it may be a password whose end has been cut off
        return f"{scheme}:{slashes}..."
    is_web = scheme.lower().startswith("http")
    kept = re.split("[?#]", parts.rest)[0] if is_web else "/" * parts.rest.startswith("/")
    return f"{scheme}:{slashes}{parts.host}{kept}{'...' * (kept != parts.rest)}"
