"""The addresses that the studio answers: the page, its socket, the test report and the user's files."""

from __future__ import annotations

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator
from pathlib import Path
from string import Template
from typing import Any

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route, WebSocketRoute
from starlette.types import ASGIApp
from starlette.websockets import WebSocket, WebSocketDisconnect

from ..messages import Message, Refusal
from .board import Outbox
from .guard import Guard
from .studio import Studio

PAGE = Path(__file__).parents[1] / "page"
_OWN = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; media-src 'self'; "
    "connect-src 'self'; frame-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
)


def _headers(policy: str) -> dict[str, str]:
    return {
        "Content-Security-Policy": policy,
        "Referrer-Policy": "no-referrer",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-store",
    }


def _file(path: Path, policy: str) -> Response:
    return FileResponse(path, headers=_headers(policy)) if path.is_file() else PlainTextResponse("No such file.", 404)


def make_app(studio: Studio, token: str, host: str) -> ASGIApp:
    async def page(request: Request) -> Response:
        text = Template(Path(__file__).with_name("index.html").read_text(encoding="utf-8")).substitute(token=token)
        return HTMLResponse(text, headers=_headers(_OWN))

    async def bundle(request: Request) -> Response:
        return _file(PAGE / request.url.path.rpartition("/")[2], _OWN)

    async def report(request: Request) -> Response:
        return _file(studio.jobs.report, "sandbox allow-scripts")

    async def users_file(request: Request) -> Response:
        """In a sandbox, so that a page or a drawing of the user's runs no script with the token."""
        try:
            return _file(studio.files.find(request.query_params.get("path", "")), "sandbox; default-src 'none'")
        except Refusal as refusal:
            return PlainTextResponse(str(refusal), 403)

    async def socket(connection: WebSocket) -> None:
        await _Visit(studio, connection).run()

    @contextlib.asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        running = asyncio.create_task(studio.run())
        yield
        running.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await running

    routes = [
        Route("/", page),
        Route("/studio.js", bundle),
        Route("/studio.css", bundle),
        Route("/report", report),
        Route("/file", users_file),
        WebSocketRoute("/socket", socket),
    ]
    return Guard(Starlette(routes=routes, lifespan=lifespan), token, host)


class _Visit:
    """One page's socket. It sends `[command, arguments, number]`, and gets batches of messages."""

    def __init__(self, studio: Studio, connection: WebSocket) -> None:
        self._studio, self._connection, self._outbox = studio, connection, Outbox()
        self._tasks: set[asyncio.Task[None]] = set()

    async def run(self) -> None:
        await self._connection.accept()
        sender = asyncio.create_task(self._send())
        try:
            async for command, arguments, number in self._connection.iter_json():
                if command == "confirm":
                    self._studio.confirm(self._outbox)
                elif not self._studio.tell_engine(command, arguments):
                    self._tasks.add(task := asyncio.create_task(self._answer(command, arguments, number)))
                    task.add_done_callback(self._tasks.discard)
        except (ValueError, TypeError, KeyError):
            await self._connection.close(1003, "not a command")
        except RuntimeError:  # it went while something was being sent
            pass
        finally:
            sender.cancel()
            await asyncio.gather(*self._tasks)
            self._studio.leave(self._outbox)

    async def _send(self) -> None:
        with contextlib.suppress(WebSocketDisconnect, RuntimeError):  # the latter once it is closed
            await self._connection.send_bytes(self._outbox.take())
            self._studio.board.join(self._outbox)
            while True:
                await self._connection.send_bytes(await self._outbox.next())

    async def _answer(self, command: str, arguments: Any, number: int) -> None:
        try:
            reply, data = await self._studio.do(command, arguments)
        except Exception as error:
            logging.exception("'%s' failed", command)
            reply, data = {"refusal": f"The studio failed at that: {error!r}"}, b""
        self._outbox.put(topic := f"reply:{number}", Message(topic, reply or {}, data).pack())
