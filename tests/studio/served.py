"""A real `crossframe studio` on loopback, and a script's end of its socket."""

import contextlib
import io
import itertools
import json
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.parse
import urllib.request

import numpy as np
import PIL.Image
from websockets.sync.client import connect

from crossframe_studio.messages import LENGTHS, Message

PATIENCE = 60


class Served:
    def __init__(self, file, *flags, **options):
        self.file, self.folder = file, file.parent
        command = [sys.executable, "-m", "crossframe", "studio", str(file), "--no-browser", "--port", "0", *flags]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options)
        self.address = self.process.stdout.readline().strip()
        parts = urllib.parse.urlsplit(self.address)
        self.host, self.port, self.token = parts.netloc, parts.port, parts.query.removeprefix("token=")

    def get(self, target, **headers):
        """The status, the body and the headers."""
        request = urllib.request.Request(f"http://{self.host}{target}", headers=headers)
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=PATIENCE) as reply:
                return reply.status, reply.read(), reply.headers
        except urllib.error.HTTPError as error:
            with error:
                return error.code, error.read(), error.headers

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.process.kill()
            self.process.stdout.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


class Client(contextlib.ExitStack):
    """It does what the page does, without drawing."""

    def __init__(self, served):
        super().__init__()
        address = f"ws://{served.host}/socket?token={served.token}"
        self.socket = self.enter_context(connect(address, max_size=None, proxy=None, open_timeout=PATIENCE))
        self.topics, self.data, self._numbers = {}, {}, itertools.count(1)

    def tell(self, command, **keys):
        self.socket.send(json.dumps([command, keys, 0]))

    def ask(self, command, **keys):
        self.socket.send(json.dumps([command, keys, number := next(self._numbers)]))
        self.until(lambda: f"reply:{number}" in self.topics)
        self.data["reply"] = self.data.pop(f"reply:{number}")
        return self.topics.pop(f"reply:{number}")

    def do(self, command, **keys):
        reply = self.ask(command, **keys)
        assert not reply.get("refusal"), reply
        return reply

    def edit(self, command, **keys):
        return self.do(command, **{"graph": "", **keys})

    def receive(self, seconds, *, confirm=True):
        batch, at = self.socket.recv(seconds), 0
        while at < len(batch):
            head, size = LENGTHS.unpack_from(batch, at)
            start, at = at + LENGTHS.size, at + LENGTHS.size + head + size
            topic, self.topics[topic], self.data[topic] = Message.unpack(
                batch[start : start + head], batch[at - size : at]
            )
        if confirm:
            self.tell("confirm")
        return batch

    def until(self, condition):
        """A condition may look up what has yet to come."""
        deadline = time.monotonic() + PATIENCE
        while True:
            with contextlib.suppress(LookupError, TypeError):
                if found := condition():
                    return found
            assert time.monotonic() < deadline, {
                key: self.topics.get(key) for key in ("problems", "player", "engine", "view:0")
            }
            with contextlib.suppress(TimeoutError):
                self.receive(0.1)

    def __getitem__(self, topic):
        return self.topics[topic]

    def picture(self, topic="view:0"):
        return np.asarray(PIL.Image.open(io.BytesIO(self.data[topic])))

    def until_colour(self, *colour, at=(0, 0)):
        """Until the viewer has exactly this colour, in a picture without loss."""
        self.until(lambda: self["view:0"]["lossless"] and self.picture()[at].tolist() == list(colour))

    def errors(self):
        return [problem for problem in self["problems"] if problem["severity"] == "error"]
