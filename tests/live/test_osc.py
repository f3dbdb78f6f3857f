"""The `osc` node, with messages that are put together byte by byte from the OSC 1.0 specification."""

import socket
import struct

import psutil
import pytest

import crossframe
from live.peers import free_port, until
from support import cli, write


def padded(text):
    return text.encode() + bytes(4 - len(text) % 4)


def message(address, tags, *values):
    return padded(address) + padded(f",{tags}") + struct.pack(">" + tags.strip("TF"), *values)


def bundle(*messages):
    return padded("#bundle") + struct.pack(">Q", 1) + b"".join(struct.pack(">i", len(it)) + it for it in messages)


@pytest.fixture
def knob():
    """Sends datagrams, and gives the next frame's values and the red of a picture that follows one."""
    port = free_port(socket.SOCK_DGRAM)
    osc = {"type": "osc", "port": port, "values": {"amount": 0.2, "pad": [1, 2]}, "addresses": {"pad": "/1/xy"}}
    nodes = {"knob": osc, "a": {"type": "solid", "size": "2x2", "color": [{"link": "knob.amount"}, 0, 0]}}
    with (
        crossframe.open_pipeline({"nodes": nodes}) as pipeline,
        pipeline.processor("knob.amount", "knob.pad", "a") as run,
        socket.socket(type=socket.SOCK_DGRAM) as sender,
    ):

        def turn(*datagrams):
            for datagram in datagrams:
                sender.sendto(datagram, ("127.0.0.1", port))
            run.submit()
            amount, pad, picture = (crossframe.to_numpy(frame.array) for frame in run.receive()[-1])
            return [round(float(amount), 3), pad.tolist(), int(picture[0, 0, 0])]

        turn.port = port
        assert turn() == [0.2, [1, 2], 51]
        yield turn


@pytest.mark.parametrize(
    ("datagram", "wanted"),
    [
        (message("/amount", "f", 0.6), [0.6, [1, 2], 153]),
        (message("/amount", "i", 1), [1, [1, 2], 255]),
        (message("/amount", "F"), [0, [1, 2], 0]),
        (bundle(message("/amount", "d", 0.4), message("/1/xy", "fi", 0.5, 7)), [0.4, [0.5, 7], 102]),
    ],
    ids=["float", "int", "false", "bundle"],
)
def test_a_message_drives_a_parameter(knob, datagram, wanted):
    knob(datagram)
    until(lambda: knob() == wanted, 10)


def test_what_makes_no_sense_is_ignored(knob):
    wrong = [message("/amuont", "f", 1), message("/amount", "f", float("nan")), message("/1/xy", "f", 1)]
    with pytest.warns(crossframe.CrossframeWarning) as warned:
        knob(
            b"",
            b"\xff" * 9,
            b"/amount\0,f",
            b"/\xff\0\0,\0\0\0",
            bundle(b"x")[:-1],
            *wrong,
            message("/1/xy", "ii", 5, 6),
        )
        until(lambda: knob() == [0.2, [5, 6], 51], 10)
    assert "Did you mean '/amount'?" in str(warned[0].message)
    assert len(warned) == 3


def test_it_listens_on_loopback_and_a_taken_port_is_named(knob, tmp_path):
    sockets = psutil.Process().net_connections("udp")
    assert [each.laddr.ip for each in sockets if each.laddr.port == knob.port] == ["127.0.0.1"]
    osc = f"{{type: osc, port: {knob.port}, values: {{x: 1}}}}"
    file = write(tmp_path / "p.yaml", f"nodes:\n  a: {osc}\n  b: {{type: discard, input: a}}")
    assert cli("plan", file).exit_code == 0
    assert f"p.yaml:2: node 'a': cannot listen on 127.0.0.1:{knob.port}: Address already" in cli("render", file).stderr
