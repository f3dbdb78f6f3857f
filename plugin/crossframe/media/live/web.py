"""HTTP and HTTPS, by urllib: FFmpeg would not check the certificates of a playlist's segments."""

from __future__ import annotations

import functools
import http.client
import re
import shutil
import ssl
import tempfile
import urllib.request
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from .address import Address
from .faults import Lost, cause_of, unreadable

FAILURES = OSError, http.client.HTTPException, ValueError
_DOWNLOADS_KEPT = 16


class Web:
    """Requests for one address. Its password goes to no other host."""

    def __init__(self, address: Address, timeout: float) -> None:
        origin = f"{address.scheme}://{address.parts.host}"
        self.address, self.url, self._timeout = address, origin + address.parts.rest, timeout
        logins = urllib.request.HTTPPasswordMgrWithDefaultRealm()
        if address.parts.login:
            logins.add_password(None, origin, *address.login)
        self._opener = urllib.request.build_opener(
            urllib.request.HTTPSHandler(context=ssl.create_default_context()),
            urllib.request.HTTPCookieProcessor(),
            urllib.request.HTTPDigestAuthHandler(logins),
            urllib.request.HTTPBasicAuthHandler(logins),
        )

    def request(
        self, url: str | None = None, headers: Mapping[str, str] = {}, method: str = "GET", data: bytes | None = None
    ) -> Any:
        if not (url := url or self.url).startswith(("http://", "https://")):
            is_encrypted = url.startswith("crypto")
            raise ValueError("it is encrypted" if is_encrypted else "it refers to something that is not on the web")
        request = urllib.request.Request(quote(url, "%/:?#[]@!$&'()*+,;="), data, dict(headers), method=method)
        return self._opener.open(request, timeout=self._timeout)


class Body:
    """A response as FFmpeg reads it. PyAV cannot take an exception here, so a failure is noted and ends it."""

    def __init__(self, response: Any, failures: list[Exception]) -> None:
        self._response, self._failures = response, failures

    def read(self, size: int) -> bytes:
        try:
            return self._response.read1(size) if self._response else b""
        except FAILURES as error:
            self._failures.append(error)
            return b""

    def close(self) -> None:
        if self._response:
            self._response.close()


def is_playlist(response: Any) -> bool:
    return "mpegurl" in response.headers.get("Content-Type", "").lower() or response.peek(7).startswith(b"#EXTM3U")


def _is_file(response: Any) -> bool:
    """It has a length, or else it is a picture or an MP4 that is not made of fragments, which cannot be streams."""
    kind = response.headers.get_content_maintype()
    if is_playlist(response) or kind == "multipart":
        return False
    start = response.peek(64)
    is_mp4 = start[4:8] == b"ftyp" and not re.search(rb"iso[5-9]|dash|cmf|msdh|mvex", start)
    return response.length is not None or is_mp4 or kind == "image"


def _version(response: Any) -> tuple[object, ...]:
    return response.length, response.headers["ETag"], response.headers["Last-Modified"]


class Download:
    """A file from the web, under its own name in a temporary folder that lasts as long as this object."""

    def __init__(self, address: Address, response: Any) -> None:
        self.version = _version(response)
        self._folder = tempfile.TemporaryDirectory(prefix="crossframe-")
        name = address.file_name[-100:].replace("\\", "_")
        self.path = Path(self._folder.name, name if "." in name.strip(".") else "download")
        if (length := response.length or 0) > shutil.disk_usage(self.path.parent).free:
            fix = "Set TMPDIR to a folder with more room."
            raise unreadable(address, f"it has {length:,} bytes, too many for {tempfile.gettempdir()}", fix)
        with self.path.open("wb") as file:
            shutil.copyfileobj(response, file)
            if file.tell() < length:
                raise unreadable(address, f"the connection broke after {file.tell():,} of {length:,} bytes")


@functools.lru_cache(_DOWNLOADS_KEPT)
def _kept(address: Address, version: object) -> list[Download]:
    return []


def file_or_response(address: Address, timeout: float) -> Download | Lost | Any:
    """For a stream, the open response: it may take only one client."""
    try:
        response = Web(address, timeout).request()
        if not _is_file(response):
            return response
        with response:
            kept = _kept(address, version) if any((version := _version(response))[1:]) else []
            if not kept:
                kept.append(Download(address, response))
            return kept[0]
    except FAILURES as error:
        return cause_of(address, error)
