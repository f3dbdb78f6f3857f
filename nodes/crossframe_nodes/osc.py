"""The `osc` node."""

from __future__ import annotations

import contextlib
import socket
import socketserver
import threading
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field, FiniteFloat, StringConstraints

from crossframe import Array, ArrayType, Frame, MachineError, Node, NodeContext, Params, suggest

from ._sounds import refuse_picture_keys
from ._warnings import warn

Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_]\w*$")]
_MOST_WARNINGS = 8


class OscParams(Params):
    values: dict[Name, FiniteFloat | Annotated[list[FiniteFloat], Field(min_length=1)]] = Field(min_length=1)
    """Each output's name, and the number or list of numbers that it starts with. A message to /NAME replaces the
    value."""
    port: int = Field(9000, ge=1, le=65535)
    """The UDP port to listen on."""
    host: str = "127.0.0.1"
    """The address to listen on. With 0.0.0.0, anyone who can reach this machine can set the values."""
    addresses: dict[str, Annotated[str, StringConstraints(pattern=r"^/\S*$")]] = Field(default_factory=dict)
    """OSC addresses to use in place of /NAME, such as `{amount: /1/fader1}`."""


class Osc(Node[OscParams], type="osc"):
    """Take numbers from a controller that speaks Open Sound Control (OSC).

    Each output holds the latest value that has arrived, and another node's key can follow it with `link`.

    Example:
        nodes:
          knobs: {type: osc, port: 9000, values: {blur: 4}}  # a message to /blur changes the value
          card:  {type: test_pattern}
          soft:  {type: blur, input: card, sigma: {link: knobs.blur}}
    """

    inputs = (0, 0)
    live = True
    fixed = tuple(OscParams.model_fields)

    def describe(self, ctx: NodeContext) -> dict[str, ArrayType]:
        refuse_picture_keys(ctx)
        values = self.params.values
        for name in self.params.addresses.keys() - values.keys():
            raise ctx.error(f"there is no value '{name}'", "addresses", name, fix=suggest(name, values, "values"))
        return {name: ArrayType(np.shape(value)) for name, value in values.items()}

    def setup(self, ctx: NodeContext) -> None:
        self._ctx, self._is_listening = ctx, False
        self._values = {name: np.array(value, np.float32) for name, value in self.params.values.items()}
        self._addresses = {name: self.params.addresses.get(name, f"/{name}") for name in self._values}
        self._warned: set[str] = set()

    def process(self, frame: Frame, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        if not self._is_listening:  # not in `setup`, so that a file can be planned while it runs
            self._is_listening = True
            self._listen()
        for output, value in zip(outputs, list(self._values.values()), strict=True):
            output[...] = frame.xp.asarray(value)

    def _listen(self) -> None:
        ctx, host, port = self._ctx, self.params.host, self.params.port
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        kind = type("Server", (socketserver.UDPServer,), {"address_family": family, "max_packet_size": 2**16})
        try:
            self._server = kind((host, port), lambda request, *_: self._receive(request[0]))
        except (OSError, UnicodeError) as error:
            cause = f"cannot listen on {host}:{port}: {getattr(error, 'strerror', None) or error}"
            problem = MachineError(
                cause, fix="Choose another `port` or `host`.", where=ctx.locate("port"), node=ctx.name
            )
            if ctx.writing:
                raise problem from None
            return warn(problem)
        threading.Thread(target=self._server.serve_forever, args=(0.1,), name="crossframe-osc", daemon=True).start()

    def _receive(self, datagram: bytes) -> None:
        from pythonosc.osc_packet import OscPacket, ParseError

        with contextlib.suppress(ParseError, ValueError, RecursionError):
            for timed in OscPacket(datagram).messages:
                self._take(timed.message.address, timed.message.params)

    def _take(self, address: str, arguments: list[Any]) -> None:
        names = [name for name, own in self._addresses.items() if own == address]
        if not names:
            self._ignore(address, "no value has that address", suggest(address, self._addresses.values(), "addresses"))
        for name in names:
            old = self._values[name]
            is_numbers = all(isinstance(each, int | float) and abs(each) < 3e38 for each in arguments)
            if is_numbers and len(arguments) == old.size:
                self._values[name] = np.array(arguments, np.float32).reshape(old.shape)
            else:
                self._ignore(address, f"it must hold {old.size} finite number{'s' * (old.size > 1)}", None)

    def _ignore(self, address: str, cause: str, fix: str | None) -> None:
        if address not in self._warned and len(self._warned) < _MOST_WARNINGS:
            self._warned.add(address)
            warn(self._ctx.error(f"a message to {address!r:.80} is ignored: {cause}", fix=fix))

    def close(self) -> None:
        if server := vars(self).pop("_server", None):
            server.shutdown()
            server.server_close()
