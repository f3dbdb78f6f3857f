"""`Link`: one connection, which carries messages and fds. Also where a socket is made and found."""

from __future__ import annotations

import array
import contextlib
import errno
import json
import os
import select
import socket
import stat
import struct
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import ValidationError

from ..errors import CrossframeError, MachineError, PipelineError
from .messages import ANY_MESSAGE, MAX_MESSAGE_BYTES, MAX_SLOTS, VERSION, Message

_LONGEST_ADDRESS = 107


class StreamError(CrossframeError):
    """The other process is not there, has died, or has broken the protocol."""


class StreamTimeout(StreamError):
    """The other process was too slow. The stream is still usable."""


class Disconnected(StreamError):
    pass


def close_all(fds: list[int]) -> None:
    while fds:
        os.close(fds.pop())


def seconds_left(deadline: float | None) -> float | None:
    return None if deadline is None else max(deadline - time.monotonic(), 0)


def deadline_in(seconds: float | None) -> float | None:
    return None if seconds is None or seconds > 1e6 else time.monotonic() + seconds


def wait_until_readable(sockets: Sequence[int], seconds: float | None) -> bool:
    poller = select.poll()
    for fd in sockets:
        poller.register(fd, select.POLLIN)
    return bool(poller.poll(None if seconds is None else seconds * 1000))


class Link:
    """Never blocks. `peer` names the other side in errors."""

    def __init__(self, connection: socket.socket, peer: str) -> None:
        connection.setblocking(False)
        self._socket = connection
        self.fd = connection.fileno()
        self.peer = peer
        self.fds: list[int] = []
        """Those of the last message. They are closed with the next one, unless they are taken out of this list."""

    def check_user(self) -> None:
        _, user, _ = struct.unpack("iII", self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
        if user != os.geteuid():
            raise StreamError(f"{self.peer} runs as another user ({user})", fix="Run both sides as the same user.")

    def send(self, message: Message, fds: Sequence[int] = ()) -> bool:
        """False if there is no room just now. A peer that has gone is noticed by `receive`."""
        rights = [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", fds))] if fds else []
        try:
            self._socket.sendmsg([message.model_dump_json().encode()], rights, socket.MSG_NOSIGNAL)
        except BlockingIOError:
            return False
        except ConnectionError:
            pass
        return True

    def send_last(self, message: Message) -> None:
        """There is always room for this: Linux grants twice the size asked for, and only the old size is in use."""
        size = self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, size)
        self.send(message)

    def receive(self) -> Message | None:
        """The next message, or None if there is none just now."""
        close_all(self.fds)
        try:
            data, rights, flags, _ = self._socket.recvmsg(
                MAX_MESSAGE_BYTES, socket.CMSG_SPACE(4 * MAX_SLOTS), socket.MSG_CMSG_CLOEXEC
            )
        except BlockingIOError:
            return None
        except ConnectionResetError:  # the peer left with messages unread: Linux says so once, ahead of what it sent
            return self.receive()
        for _, _, packed in rights:
            self.fds += array.array("i", packed)
        if not data:
            raise Disconnected(f"{self.peer} went away without ending the stream", fix="See why that process stopped.")
        if flags & (socket.MSG_TRUNC | socket.MSG_CTRUNC):
            raise self.nonsense("a message that is too long, or more fds than can be taken")
        try:
            message = ANY_MESSAGE.validate_json(data)
        except ValidationError as error:
            with contextlib.suppress(ValueError, TypeError, KeyError, RecursionError):
                self._check_version(json.loads(data)["version"])
            first = error.errors()[0]
            raise self.nonsense(f"{data[:60]!r} ({' '.join(map(str, (*first['loc'], first['msg'])))[:200]})") from None
        self._check_version(getattr(message, "version", VERSION))
        return message

    def _check_version(self, version: object) -> None:
        if version != VERSION:
            raise StreamError(
                f"{self.peer} speaks version {version!r:.20} of the protocol, not {VERSION}",
                fix="Use the same release of Crossframe on both sides.",
            )

    def nonsense(self, what: str) -> StreamError:
        return StreamError(f"{self.peer} sent {what}", fix="It must follow docs/reference/sharing-protocol.md.")

    def close(self) -> None:
        close_all(self.fds)
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)  # also for a forked child's copy, and a thread that polls it
        self._socket.close()


def require_linux() -> None:
    if sys.platform != "linux":
        raise MachineError("sharing frames between processes needs Linux")


@contextlib.contextmanager
def _socket_for(path: Path) -> Iterator[tuple[socket.socket, str]]:
    """A new socket, closed if the block fails, and an address for `path`, however deep its folder is."""
    require_linux()
    with contextlib.ExitStack() as on_exit, contextlib.ExitStack() as on_failure:
        address = str(path)
        if len(os.fsencode(address)) > _LONGEST_ADDRESS:
            folder = os.open(path.parent, os.O_PATH)
            on_exit.callback(os.close, folder)
            address = f"/proc/self/fd/{folder}/{path.name}"
        new = on_failure.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
        new.setblocking(False)
        yield new, address
        on_failure.pop_all()


def _connected(path: Path) -> socket.socket:
    with _socket_for(path) as (connection, address):
        connection.connect(address)
        return connection


def check_socket_path(path: Path) -> None:
    if os.path.exists(path) and not stat.S_ISSOCK(path.stat().st_mode):
        raise PipelineError(f"{path} exists and is no socket", fix="Name the socket, as in frames.sock.")


def connect(path: Path, deadline: float | None) -> Link:
    """Keeps trying, because either side may start first."""
    while True:
        check_socket_path(path)
        try:
            return Link(_connected(path), f"the producer at {path}")
        except (FileNotFoundError, ConnectionRefusedError, BlockingIOError):
            if seconds_left(deadline) == 0:
                raise StreamTimeout(
                    f"nothing publishes at {path}",
                    fix="Start a pipeline whose `alias` node exports there, or raise `connect_timeout`.",
                ) from None
        except OSError as error:
            raise StreamError(f"cannot connect to {path}: {error}", fix="Check its path and its owner.") from None
        time.sleep(0.01)


class Listener:
    """A socket that only this user can open. It replaces one that a dead producer left, and nothing else."""

    def __init__(self, path: Path) -> None:
        self._path = path
        check_socket_path(path)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                _connected(path).close()
            except (ConnectionRefusedError, FileNotFoundError):
                path.unlink(missing_ok=True)
            with _socket_for(path) as (self._socket, address):
                self._socket.bind(address)
                path.chmod(0o600)  # nobody can connect before `listen`
                self._identity = path.stat()
                self._socket.listen()
        except OSError as error:
            cause = "another producer is using it" if error.errno == errno.EADDRINUSE else error
            raise PipelineError(f"cannot publish at {path}: {cause}", fix="Export to another path.") from None
        self.fd = self._socket.fileno()

    def accept(self) -> Link | None:
        try:
            return Link(self._socket.accept()[0], "a receiver")
        except (BlockingIOError, ConnectionAbortedError):
            return None

    def close(self) -> None:
        with contextlib.suppress(OSError):
            if os.path.samestat(self._path.stat(), self._identity):
                self._path.unlink()
        self._socket.close()
