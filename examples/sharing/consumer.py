"""Follows the ball that producer.yaml publishes. On the producer's GPU the frames are never copied."""

import sys
from pathlib import Path

import crossframe

path = sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parent / "out" / "frames.sock"

with crossframe.Receiver(path, connect_timeout=60) as receiver:
    print(f"{receiver.image} at {receiver.fps} frames a second, in {receiver.memory} memory")
    for frame in receiver:
        red = frame.array[..., 0]  # CuPy or NumPy, lent until the next frame
        rows, columns = crossframe.namespace(red).nonzero(red > 128)
        print(f"frame {frame.index}: the ball is at {float(columns.mean()) + 0.5:.0f}, {float(rows.mean()) + 0.5:.0f}")
