"""Takes one stream twice: with `crossframe.Receiver`, and with nothing but the protocol's page."""

import json
import mmap
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import crossframe


def by_protocol(path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as link:
        link.settimeout(60)
        link.connect(path)
        offer = json.loads(link.recv(65536))
        assert (offer["type"], offer["version"], offer["width"], offer["format"]) == ("offer", 1, 4, "rgba8")
        link.send(json.dumps({"type": "request", "version": 1, "memory": "host"}).encode())
        message, fds, _, _ = socket.recv_fds(link, 65536, offer["slots"])
        slots = [mmap.mmap(fd, json.loads(message)["size"]) for fd in fds]
        link.send(b'{"type": "ready"}')
        values = []
        while (message := json.loads(link.recv(65536)))["type"] == "frame":
            values.append(slots[message["slot"]][0])  # there are more slots than frames, so none is released
        return values


producer = subprocess.Popen([sys.executable, "-m", "crossframe", "render", "producer.yaml"])
with producer, crossframe.Receiver("frames.sock", connect_timeout=60) as receiver, ThreadPoolExecutor() as pool:
    other = pool.submit(by_protocol, "frames.sock")
    found = {"library": [int(frame.array[0, 0, 0]) for frame in receiver], "protocol": other.result()}
assert producer.returncode == 0
print(json.dumps(found))
