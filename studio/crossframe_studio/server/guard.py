"""`Guard`: a pipeline runs Python, so only the page that was opened with the token may reach the studio."""

from __future__ import annotations

import ipaddress
import re
import secrets
import socket

from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

_HOST = re.compile(r"(?:\[(?P<six>[0-9a-fA-F:.]+)\]|(?P<name>[\w.-]+))(?::\d{1,5})?")


def is_loopback(name: str) -> bool:
    return name.lower() == "localhost" or bool((address := _address(name)) and address.is_loopback)


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


class Guard:
    """The token is in each address, and in no cookie: a browser sends those to every port of a host."""

    def __init__(self, app: ASGIApp, token: str, host: str) -> None:
        self._app, self._token, self._host = app, token, host.lower()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["type"] == "lifespan" else self._refusal(HTTPConnection(scope))
        if refusal and scope["type"] == "websocket":
            await send({"type": "websocket.close"})  # which answers 403
        else:
            await (refusal or self._app)(scope, receive, send)

    def _refusal(self, request: HTTPConnection) -> PlainTextResponse | None:
        host = request.headers.get("host", "")
        if not self._is_ours(host):
            return PlainTextResponse("The studio does not answer to this host name.", 403)
        if request.headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            return PlainTextResponse("The studio does not answer pages of other sites.", 403)
        if not secrets.compare_digest(request.query_params.get("token", "").encode(), self._token.encode()):
            return PlainTextResponse("Open the address that `crossframe studio` printed, with its token.", 401)
        return None

    def _is_ours(self, host: str) -> bool:
        """A tunnel may change the port. Another site's name could be pointed here, which a bare address cannot."""
        if not (match := _HOST.fullmatch(host)):
            return False
        name = (match["six"] or match["name"]).lower()
        if is_loopback(name) or name == self._host:
            return True
        is_everywhere = bool((own := _address(self._host)) and own.is_unspecified)
        return is_everywhere and bool(_address(name) or name == socket.gethostname().lower())
