"""`Relay`: passes FFmpeg's WHIP requests on, since its own would check no certificate."""

from __future__ import annotations

import base64
import http.server
import secrets
import threading
from typing import Any, Self
from urllib.parse import urljoin

from .address import Address
from .web import FAILURES, Web


class Relay:
    """A server on loopback for one session: an offer, and later its end. `url` holds a secret of its own.

    A login with no password is a bearer token.
    """

    def __init__(self, address: Address, timeout: float) -> None:
        self.failure: Exception | None = None
        self._web, self._path, self._session = Web(address, timeout), f"/{secrets.token_hex()}", ""
        user, password = address.login
        basic = base64.b64encode(f"{user}:{password}".encode()).decode()
        login = f"Basic {basic}" if user and password else f"Bearer {user or password}"
        self._headers = {"Content-Type": "application/sdp"} | ({"Authorization": login} if user or password else {})
        relay = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                relay._answer(self)

            do_DELETE = do_POST

            def log_message(self, *_: Any) -> None:
                pass

        self._server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}{self._path}"

    def _answer(self, handler: http.server.BaseHTTPRequestHandler) -> None:
        if not secrets.compare_digest(handler.path.encode(), self._path.encode()):
            return handler.send_error(404)
        offer = handler.rfile.read(int(handler.headers.get("Content-Length", 0)))
        try:
            with self._web.request(self._session, self._headers, handler.command, offer or None) as response:
                answer, self._session = response.read(), urljoin(response.url, response.headers.get("Location", ""))
        except FAILURES as error:
            self.failure = error
            return handler.send_error(502)
        handler.send_response(response.status)
        for name, value in {"Location": self.url, "Content-Length": str(len(answer))}.items():
            handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(answer)

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.1,), name="crossframe-whip", daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._server.shutdown()
        self._server.server_close()
