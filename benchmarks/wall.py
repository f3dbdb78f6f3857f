"""Sixteen 1080p streams from UDP into one grid, which is sent on. Each tile's own frame numbers show what was lost."""

from __future__ import annotations

import contextlib
import multiprocessing
import socket
import tempfile
from pathlib import Path

import numpy as np

import crossframe
from _footage import texture
from _peers import peers
from harness import HD, Row, Unavailable

STREAMS, FPS, SECONDS, TILE = 16, 30, 30, (480, 270)
NUMBERS = f"""
def numbers(image, frame):
    xp = frame.xp
    bits = image[{TILE[1] // 4}::{TILE[1]}, {TILE[0] // peers.BITS // 2}::{TILE[0] // peers.BITS}, 1] > 0.5
    return (bits.reshape({STREAMS}, -1) << xp.arange({peers.BITS})).sum(1)
"""


def picture(number: int, width: int, height: int) -> np.ndarray:
    """The number's bars, in a strip over a pan."""
    frame = texture(width, height)[number % 60 * 3 :, number % 60 * 5 :][:height, :width].copy()
    frame[height // 5 : height // 3] = peers.barcode(number, width, 2)[0]
    return frame


def send(clip: Path, port: int) -> None:
    peers.UdpSource(clip, port=port).run()


def run() -> list[Row]:
    with crossframe.Machine() as machine:
        if not machine.cuda:
            raise Unavailable(machine.cuda_refusal.cause)
    ports = [peers.free_port(socket.SOCK_DGRAM) for _ in range(STREAMS + 1)]
    nodes = {}
    for number, port in enumerate(ports[:STREAMS]):
        nodes[f"cam{number}"] = {"type": "read", "path": f"udp://127.0.0.1:{port}", "timeout": 20}
        nodes[f"tile{number}"] = {"type": "resize", "input": f"cam{number}", "size": TILE}
    nodes["grid"] = {"type": "side_by_side", "inputs": [f"tile{number}" for number in range(STREAMS)], "columns": 4}
    nodes["send"] = {"type": "write", "input": "grid", "path": f"udp://127.0.0.1:{ports[-1]}"}
    nodes["seen"] = {
        "type": "python",
        "function": "n.py:numbers",
        "input": "grid",
        "shape": [STREAMS],
        "dtype": "int64",
    }
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        (folder := Path(name)).joinpath("n.py").write_text(NUMBERS, encoding="utf-8")
        options = {"preset": "veryfast", "b": "6M", "maxrate": "6M", "bufsize": "3M"}
        clip = peers.make_clip(folder / "a.mp4", SECONDS + 25, HD, fps=FPS, gop=FPS, options=options, draw=picture)
        for port in ports[:STREAMS]:
            (sender := multiprocessing.get_context("spawn").Process(target=send, args=(clip, port))).start()
            stack.callback(sender.kill)
        with peers.Render(folder, nodes, frames=f"{SECONDS}s", watch="seen") as render:
            result = render.end(patience=SECONDS + 60)
        lines = render.lines
    steps = np.diff([line["seen"] for line in lines], axis=0)
    assert (steps.sum(axis=0) > 0.9 * FPS * (lines[-1]["time"] - 1)).all()
    lost = int((steps[1:] - 1).clip(0).sum()) + sum(output["dropped"] for output in result["outputs"].values())
    for line, step in [pair for pair in zip(lines[2:], steps[1:], strict=True) if (pair[1] > 1).any()][:9]:
        print(f"frame {line['index']}, at {line['time']:.2f} s, skips {(step - 1).clip(0).tolist()}")
    print(f"{(steps == 0).sum()} tiles were shown twice. The outputs: {result['outputs']}")
    sent, work = STREAMS * len(steps), "Sixteen 1080p30 UDP streams into a grid"
    return [
        Row(f"{work}: frames sent", "frames shown", sent + lost, sent, "frames", at_least=1),
        Row(f"{work}: delay", "one frame", 1000 * result["delay"], 1000 / FPS, "ms"),
    ]
