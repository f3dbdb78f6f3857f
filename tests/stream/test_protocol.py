"""Each side against a peer written from the manual with the standard library, and against one that breaks it."""

import fcntl
import json
import mmap
import os
import socket

import pytest

from crossframe import CrossframeWarning, PipelineError, Receiver
from crossframe.stream import StreamError, describe_stream
from stream.producing import pattern, produce
from support import open_fds

if not hasattr(os, "memfd_create"):
    pytest.skip("the peer needs a Python that is built with memfd_create", allow_module_level=True)

OFFER = {
    "type": "offer",
    "version": 1,
    "width": 2,
    "height": 1,
    "format": "r8",
    "colorspace": "data",
    "premultiplied": False,
    "fps": [25, 1],
    "slots": 1,
    "memory": ["host", "a later kind"],
    "a later key": 1,
}
BUFFERS = {"type": "buffers", "size": 2}
FRAME = {"type": "frame", "slot": 0, "index": 3, "time": [3, 25]}
REQUEST = {"type": "request", "version": 1, "memory": "host"}
READY = {"type": "ready"}


def new_socket():
    new = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    new.settimeout(30)
    return new


def send(connection, message, fds=()):
    socket.send_fds(connection, [message if isinstance(message, bytes) else json.dumps(message).encode()], fds)


def memory_file(content=b"\x01\x02", seals=fcntl.F_SEAL_SHRINK):
    fd = os.memfd_create("test", os.MFD_ALLOW_SEALING)
    os.write(fd, content)
    fcntl.fcntl(fd, fcntl.F_ADD_SEALS, seals)
    return fd


def read_from_script(path, background, script):
    """What a `Receiver` makes of a producer that sends these messages, each with the fds that its functions give."""

    def serve():
        with listener.accept()[0] as connection:
            for message, *makers in script:
                fds = [make() for make in makers]
                try:
                    send(connection, message, fds)
                finally:
                    for fd in fds:
                        os.close(fd)
            while connection.recv(100):
                pass

    with new_socket() as listener:
        listener.bind(str(path))
        listener.listen()
        server = background(serve)
        try:
            with Receiver(path) as receiver:
                return [(frame.index, frame.array.tolist()) for frame in iter(receiver.receive, None)]
        finally:
            server.exception(30)


def test_a_receiver_reads_a_plain_producer(path, background):
    script = [[{**OFFER, "slots": 2}], [BUFFERS, memory_file, memory_file], [FRAME], [{"type": "end"}]]
    assert read_from_script(path, background, script) == [(3, [[1, 2]])]


TWO_SLOTS = [[{**OFFER, "slots": 2}], [BUFFERS, memory_file, memory_file]]
BAD_PRODUCERS = {
    "Invalid JSON": [[b"HTTP/1.1 200 OK", memory_file]],
    "should be an object": [[b"[1]"]],
    "recursion limit": [[b"[" * 60_000]],
    "too long": [[b" " * 70_000]],
    "more fds": [[OFFER, *[memory_file] * 80]],
    "version 2 of the protocol, not 1": [[{"type": "something new", "version": 2}]],
    "width Input should be less than": [[{**OFFER, "width": 10**9}]],
    "fps 1 Input should be greater": [[{**OFFER, "fps": [1, 0]}]],
    "`frame` out of turn": [[FRAME]],
    "do not hold 1 frames": [[OFFER], [BUFFERS, memory_file, memory_file]],
    "smaller than a frame": [[OFFER], [BUFFERS, lambda: memory_file(b"1")]],
    "may shrink": [[OFFER], [BUFFERS, lambda: memory_file(seals=0)]],
    "cannot be mapped": [[OFFER], [BUFFERS, lambda: memory_file(seals=fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_WRITE)]],
    "slot 2, which is not free": [*TWO_SLOTS, [{**FRAME, "slot": 2}, memory_file]],
    "slot 0, which is not free": [*TWO_SLOTS, [FRAME], [FRAME]],
    "gave up: out of tape": [*TWO_SLOTS, [{"type": "error", "reason": "out of tape"}]],
}


@pytest.mark.parametrize("message", BAD_PRODUCERS)
def test_a_producers_nonsense_is_named_and_leaks_nothing(path, background, message):
    before = open_fds()
    with pytest.raises(StreamError, match=message):
        read_from_script(path, background, BAD_PRODUCERS[message])
    assert open_fds() == before


def test_a_file_is_no_stream():
    with pytest.raises(PipelineError, match="is no socket"):
        Receiver(__file__)


def test_a_peer_of_another_user_is_refused_by_both_sides(path, background, monkeypatch):
    background(produce, path, count=1)
    describe_stream(path)
    with monkeypatch.context() as patch, pytest.warns(CrossframeWarning, match="another user"), new_socket() as peer:
        patch.setattr(os, "geteuid", lambda: os.getuid() + 1)
        with pytest.raises(StreamError, match="runs as another user"):
            Receiver(path)
        peer.connect(str(path))
        assert json.loads(peer.recv(1000))["type"] == "error"
    Receiver(path).close()


def test_a_plain_receiver_reads_a_producer(path, background):
    background(produce, path, count=5, slots=2)
    describe_stream(path)
    with new_socket() as connection:
        connection.connect(str(path))
        offer = json.loads(connection.recv(65536))
        assert [offer[key] for key in ("version", "width", "height", "fps")] == [1, 33, 7, [30000, 1001]]
        send(connection, REQUEST)
        buffers, fds, *_ = socket.recv_fds(connection, 65536, 64)
        slots = [mmap.mmap(fd, json.loads(buffers)["size"]) for fd in fds]
        with pytest.raises(PermissionError):
            os.ftruncate(fds[0], 0)
        for fd in fds:
            os.close(fd)
        send(connection, READY)
        for index in range(5):
            frame = json.loads(connection.recv(65536))
            assert slots[frame["slot"]][: 33 * 7 * 4] == pattern(index).tobytes()
            if index < 3:
                send(connection, {"type": "release", "slot": frame["slot"]})
        assert json.loads(connection.recv(65536)) == {"type": "end"}


BAD_RECEIVERS = {
    "Invalid JSON": [b"\xff\x00"],
    "version 7": [{**REQUEST, "version": 7}],
    "`ready` out of turn": [READY],
    "'dmabuf' memory": [{**REQUEST, "memory": "dmabuf"}],
    "a second one": [REQUEST, REQUEST],
    "slot 9, which it does not hold": [REQUEST, READY, {"type": "release", "slot": 9}],
    "greater than or equal to 0": [REQUEST, READY, {"type": "release", "slot": -1}],
}


@pytest.mark.parametrize("message", BAD_RECEIVERS)
def test_a_receivers_nonsense_ends_only_its_own_connection(path, background, message):
    before = open_fds()
    producer = background(produce, path, count=3, receivers=3 if len(BAD_RECEIVERS[message]) == 3 else 2)
    describe_stream(path)
    with pytest.warns(CrossframeWarning, match=message):
        with new_socket() as connection:
            connection.connect(str(path))
            for nonsense in BAD_RECEIVERS[message]:
                send(connection, nonsense, [connection.fileno()])
            *_, last = iter(lambda: connection.recv(65536), b"")
        with Receiver(path) as first, Receiver(path) as second:
            assert [frame.index for frame in first] == [frame.index for frame in second] == [0, 1, 2]
    assert message in json.loads(last)["reason"]
    assert (producer.result(), open_fds()) == (3, before)
