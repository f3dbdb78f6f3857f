"""A producer whose every pixel says which frame it is from. As a script: `producing.py PATH DEVICE FRAMES`."""

import sys

import numpy as np

import crossframe


def pattern(index, width=33, height=7):
    return ((np.arange(height * width * 4) * 7 + index) % 251).astype(np.uint8).reshape(height, width, 4)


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
