"""A producer whose every pixel says which frame it is from. As a script: `producing.py PATH DEVICE FRAMES`."""

import os
import re
import sys

import numpy as np

import crossframe


def pattern(index, width=33, height=7):
    return ((np.arange(height * width * 4) * 7 + index) % 251).astype(np.uint8).reshape(height, width, 4)


def open_fds():
    """Those of the kinds that a stream passes or makes. The drivers open and close others as their pools grow."""
    targets = [os.path.realpath(f"/proc/self/fd/{fd}") for fd in os.listdir("/proc/self/fd")]
    return sorted(re.sub(r"\d+", "", target) for target in targets if not re.fullmatch(r"/dev/nvidia\d+", target))


def numbered(frame):
    frame.meta["square"] = np.int64(frame.index) ** 2
    return pattern(frame.index)


def produce(path, device="auto", count=12, *, function=numbered, frames=None, settings=None, **keys):
    nodes = {
        "source": {"type": "python", "function": function},
        "shared": {"type": "alias", "input": "source", "export": str(path), "timeout": 30, **keys},
    }
    spec = {"size": "33x7", "fps": "30000/1001", "frames": count, "nodes": nodes, **(settings or {})}
    with crossframe.open_pipeline(spec, device=device, route="alias" if str(device) == "0" else "bounce") as pipeline:
        return pipeline.render(frames).frames


if __name__ == "__main__":
    produce(sys.argv[1], sys.argv[2], int(sys.argv[3]))
