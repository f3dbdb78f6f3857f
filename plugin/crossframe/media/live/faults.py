"""Why a connection failed, in words that hold no secret."""

from __future__ import annotations

import contextlib
import socket
import ssl
import urllib.error
from typing import NamedTuple
from urllib.parse import urlsplit

from ...errors import PipelineError
from .address import Address

_UNTRUSTED = "its TLS certificate is not trusted"
_REFUSED = "the server refused the login"
RECONNECT = "To wait for it, set `reconnect: true`."
_TLS_PORTS = {"rtsps": 322, "rtmps": 443}
_FIXES = {
    "camera": "`v4l2-ctl --list-devices` names the cameras. Reading one may need the group `video`.",
    "screen": "Name an X11 display, as in x11://:0. Wayland's screens cannot be read.",
    "microphone": "`arecord -L` names the devices.",
}


class Lost(NamedTuple):
    """A connection has ended, or could not be made."""

    cause: str | None
    """None for a clean end."""
    fix: str | None = None

    @property
    def is_for_good(self) -> bool:
        """Trying again would not help, unless it has worked before."""
        return str(self.cause).startswith((_UNTRUSTED, _REFUSED))


def unreadable(address: Address, cause: str, fix: str | None = None) -> PipelineError:
    return PipelineError(f"cannot read {address}: {cause}", fix=fix)


def tls_options() -> dict[str, str]:
    """FFmpeg checks no certificate unless it is told to, and its build knows of none of this system's authorities."""
    authorities = ssl.get_default_verify_paths().cafile
    return {"tls_verify": "1"} | ({"ca_file": authorities} if authorities else {})


def cause_of(address: Address, error: BaseException | str) -> Lost:
    if isinstance(error, urllib.error.URLError) and not isinstance(error, urllib.error.HTTPError):
        error = error.reason
    if address.scheme in _TLS_PORTS:
        error = _certificate_fault(address) or error
    if isinstance(error, ssl.SSLCertVerificationError):
        fix = "To trust a certificate of your own, set SSL_CERT_FILE to a file that holds it."
        return Lost(f"{_UNTRUSTED} ({error.verify_message.rstrip('.')})", fix)
    text = str(getattr(error, "strerror", None) or error)
    if "401" in text or "403" in text:
        return Lost(f"{_REFUSED} ({text})", "Check the user and the password, or the key.")
    if text.startswith(("Immediate exit", "timed out", "The read operation timed out")):
        return Lost("it does not answer")
    return Lost(text, _FIXES.get(address.kind))


def _certificate_fault(address: Address) -> ssl.SSLCertVerificationError | None:
    """FFmpeg says only that there was an I/O error, so the handshake is tried again to hear why."""
    place = urlsplit(f"//{address.parts.host}")
    target = place.hostname or "", place.port or _TLS_PORTS[address.scheme]
    with contextlib.suppress(OSError, ValueError), socket.create_connection(target, 2) as plain:
        try:
            ssl.create_default_context().wrap_socket(plain, server_hostname=target[0]).close()
        except ssl.SSLCertVerificationError as error:
            return error
    return None
