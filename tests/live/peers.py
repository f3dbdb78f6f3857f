"""The other ends of a live pipeline: real servers, publishers and players, all on loopback.

A shared machine may pause for a second at any moment, and frames are then dropped. So these tests assert what holds
for the frames that were rendered, and not that a frame was rendered at a certain time. One that a pause spoils all the
same is run again.
"""

import contextlib
import itertools
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
import urllib.request
from pathlib import Path

import av
import numpy as np
import pytest

FPS, RATE, BITS = 20, 48_000, 12
QUIET = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def program(name):
    """Skips the test without it."""
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


_FIRST_PORT = 11_000 + 500 * int(os.environ.get("PYTEST_XDIST_WORKER", "gw40")[2:])
_PORTS = itertools.cycle(range(_FIRST_PORT, _FIRST_PORT + 500))


def free_port(kind=socket.SOCK_STREAM):
    """One that neither the system nor another worker will hand out before it is used."""
    for port in _PORTS:
        with contextlib.suppress(OSError), socket.socket(type=kind) as probe:
            probe.bind(("127.0.0.1", port))
            return port


def until(condition, seconds=40):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return found


def sleep_awake(seconds):
    """Time for which the machine pauses does not count."""
    for _ in range(round(seconds / 0.05)):
        time.sleep(0.05)


def barcode(number, width, height):
    """The top half has the bits of the number, and the bottom half is red."""
    picture = np.zeros((height, width, 3), np.uint8)
    picture[: height // 2] = (255 * (number >> np.arange(width) * BITS // width & 1))[:, None]
    picture[height // 2 :] = (200, 30, 30)
    return picture


def number_in(picture):
    height, width = picture.shape[:2]
    row = picture[height // 4, ((np.arange(BITS) + 0.5) * width / BITS).astype(int), 1]
    return int((row > 127) @ (1 << np.arange(BITS)))


def make_clip(path, seconds, size=(192, 108), first=0, sound=True, fps=FPS, gop=10, options=None, draw=barcode):
    """Numbered frames. A tone sounds for the first fifth of each second, so it starts with every `fps`th frame."""
    with av.open(str(path), "w") as clip:
        video = clip.add_stream("libx264", fps, {"g": str(gop), "bf": "0", "preset": "ultrafast", **(options or {})})
        (video.width, video.height), audio = size, sound and clip.add_stream("aac", RATE, layout="mono")
        video.codec_context.colorspace, video.thread_type = 1, "AUTO"
        for index in range(seconds * fps):
            frame = av.VideoFrame.from_ndarray(draw(first + index, *size), "rgb24")
            clip.mux(video.encode(frame.reformat(format="yuv420p", dst_colorspace="ITU709")))
            if audio:
                times = np.arange(index * RATE // fps, (index + 1) * RATE // fps)
                tone = 0.5 * np.sin(times * (2 * np.pi * 1000 / RATE)) * (times % RATE < RATE // 5)
                chunk = av.AudioFrame.from_ndarray(tone[None].astype(np.float32), "fltp", "mono")
                chunk.sample_rate, chunk.pts = RATE, int(times[0])
                clip.mux(audio.encode(chunk))
        for stream in clip.streams:
            clip.mux(stream.encode(None))
    return path


class Played:
    """What a file or an address gives, by FFmpeg alone: `times` and `numbers` of pictures, and when `tones` start."""

    def __init__(self, source, seconds=None, fps=FPS, **options):
        self.fps = fps
        self.times, self.numbers, self.keys, chunks = [], [], [], []
        with av.open(str(source), options=options, timeout=20) as container, contextlib.suppress(av.FFmpegError):
            self.codecs = [stream.codec_context.name for stream in container.streams]
            for frame in container.decode():
                if frame.time is None:
                    continue
                if isinstance(frame, av.AudioFrame):
                    values = frame.to_ndarray()
                    values = values[0] if frame.format.is_planar else values[0, :: frame.layout.nb_channels]
                    scale = 1 if values.dtype.kind == "f" else np.iinfo(values.dtype).max
                    chunks.append((frame.time + np.arange(len(values)) / frame.sample_rate, values / scale))
                    continue
                self.picture = frame.to_ndarray(format="rgb24")
                self.times.append(frame.time)
                self.numbers.append(number_in(self.picture))
                self.keys += [frame.time] * frame.key_frame
                if seconds and frame.time - self.times[0] >= seconds:
                    break
        self.heard, samples = (np.concatenate(each) for each in zip(*chunks or [([], [])], strict=True))
        loud = self.heard[np.abs(samples) > 0.2]
        starts = np.r_[True, np.diff(loud) > 0.01][: len(loud)]
        self.tones = [*zip(loud[starts], loud[np.roll(starts, -1)], strict=True)]

    def leads(self):
        """When each picture first shows, and by how much its own time is ahead then. It may be held after that."""
        times, numbers = (np.array(each)[np.diff(self.numbers, prepend=-1) != 0] for each in (self.times, self.numbers))
        return times, numbers / self.fps - times

    def sound_errors(self):
        """For each whole tone, how far it is from the picture that it belongs to. A pause may cut a few short."""
        tones = np.array([it for it in self.tones if self.times[0] + 0.3 < it[0] and it[1] < self.heard[-1] - 0.1])
        whole = tones[np.abs(np.diff(tones)[:, 0] - 0.2) < 0.03]
        assert len(whole) >= len(tones) / 2 > 0
        times, leads = self.leads()
        starts = whole[whole[:, 0] < self.times[-1], 0]
        clip_times = np.array([at + np.median(leads[np.argsort(np.abs(times - at))[:9]]) for at in starts])
        return np.abs(clip_times - np.round(clip_times))


class UdpSource(threading.Thread):
    """Sends a transport stream in real time, with no other program. `keep` is asked of each datagram's number."""

    def __init__(self, *clips, port=None, keep=lambda number: True):
        super().__init__(daemon=True)
        self.port = port or free_port(socket.SOCK_DGRAM)
        self.address, self.stopped = f"udp://127.0.0.1:{self.port}", threading.Event()
        self._clips, self._keep, self._count = clips, keep, 0
        self.sends_pictures = True

    def write(self, data):
        for at in range(0, len(data), 1316):
            self._count += 1
            if self._keep(self._count):
                self._socket.sendto(data[at : at + 1316], ("127.0.0.1", self.port))
        return len(data)

    def run(self):
        with socket.socket(type=socket.SOCK_DGRAM) as self._socket:
            for path in self._clips:
                options = {"flush_packets": "1", "max_interleave_delta": "300000"}
                with av.open(str(path)) as clip, av.open(self, "w", "mpegts", container_options=options) as output:
                    streams, start = [output.add_stream_from_template(each) for each in clip.streams], time.monotonic()
                    for packet in (packet for packet in clip.demux() if packet.size):
                        if self.stopped.wait(max(start + (packet.dts or 0) * packet.time_base - time.monotonic(), 0)):
                            return
                        packet.stream = streams[packet.stream.index]
                        if self.sends_pictures or packet.stream.type != "video":
                            output.mux(packet)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.stopped.set()
        self.join()


@contextlib.contextmanager
def running(*command, **keys):
    with subprocess.Popen([str(part) for part in command], **{**QUIET, **keys}) as process:
        try:
            yield process
        finally:
            process.kill()


def publishing(clip, address, *flags):
    """ffmpeg, which sends a clip in real time."""
    kind = {
        "rtsp": "rtsp -rtsp_transport tcp -muxdelay 0",
        "rtmp": "flv",
        "udp:": "mpegts",
        "http": "mpegts -listen 1",
    }[address[:4]]
    return running(program("ffmpeg"), "-re", "-i", clip, *(flags or ["-c", "copy"]), "-f", *kind.split(), address)


class Server:
    """mediamtx. It can be killed, and started again on the same ports."""

    def __init__(self, folder, **settings):
        self.ports = {name: free_port() for name in ("rtsp", "rtsps", "rtmp", "rtmps", "hls", "webrtc", "api")}
        self.process, self._file = None, folder / "mediamtx.yml"
        config = {f"{name}Address": f"127.0.0.1:{port}" for name, port in self.ports.items()}
        config |= {"api": True, "srt": False, "rtspTransports": ["tcp"], "paths": {"all_others": {}}}
        config |= {"webrtcLocalUDPAddress": f"127.0.0.1:{free_port(socket.SOCK_DGRAM)}"}
        config |= {"webrtcIPsFromInterfaces": False, "webrtcAdditionalHosts": ["127.0.0.1"]}
        config |= {"hlsVariant": "mpegts", "hlsAlwaysRemux": True}
        self._file.write_text(json.dumps(config | settings), encoding="utf-8")

    def start(self):
        self.process = subprocess.Popen([program("mediamtx"), self._file], cwd=self._file.parent, **QUIET)
        until(lambda: self._paths() is not None)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _paths(self):
        address = f"http://127.0.0.1:{self.ports['api']}/v3/paths/list"
        with contextlib.suppress(OSError), urllib.request.urlopen(address) as response:
            return {item["name"]: item for item in json.load(response)["items"] if item["ready"]}
        return None

    def wait_for(self, path):
        return until(lambda: (self._paths() or {}).get(path))

    def address(self, kind, path, login=""):
        scheme, end = {"hls": ("http", "/index.m3u8"), "webrtc": ("http", "/whip")}.get(kind, (kind, ""))
        return f"{scheme}://{login}127.0.0.1:{self.ports[kind]}/{path}{end}"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.kill()


class Render:
    """`crossframe render --json` in a process of its own. The node `log` lists the frames as they pass."""

    def __init__(self, folder, nodes, *flags, watch=None, popen=None, **settings):
        self.folder = Path(folder)
        log = {"log": {"type": "write", "input": watch, "path": "log/frames.jsonl"}} if watch else {}
        (self.folder / "live.yaml").write_text(json.dumps({**settings, "nodes": nodes | log}), encoding="utf-8")
        self._out, self._err = (self.folder / name for name in ("stdout", "stderr"))
        with self._out.open("w") as out, self._err.open("w") as err:
            command = [sys.executable, "-m", "crossframe", "render", "live.yaml", "--json", *flags]
            self.process = subprocess.Popen(command, cwd=folder, **{"stdout": out, "stderr": err, **(popen or {})})

    @property
    def said(self):
        return self._err.read_text("utf-8")

    @property
    def lines(self):
        with contextlib.suppress(FileNotFoundError):
            for path in self.folder.glob("log/**/frames.jsonl"):
                return [json.loads(line) for line in path.read_text("utf-8").split("\n")[:-1]]
        return []

    @property
    def time(self):
        """That of the latest frame."""
        return lines[-1]["time"] if (lines := self.lines) else -1

    def run_for(self, seconds):
        """Until so much more of the pipeline's time has passed."""
        end = max(self.time, 0) + seconds
        until(lambda: self.time >= end or self.process.poll() is not None)
        assert self.process.poll() is None, self.said

    def end(self, code=0, patience=60):
        assert self.process.wait(patience) == code, self.said
        return json.loads(self._out.read_text("utf-8") or "null")

    def stop(self, number=signal.SIGINT, code=0):
        self.process.send_signal(number)
        return self.end(code)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()
