"""Helpers for every suite."""

import contextlib
import os
import re
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import numpy as np
import pytest

import crossframe

ROOT = Path(__file__).parents[1]
GPU_ROUTES = ["alias", "register-buffer", "register-image"]
ROUTES = [*(pytest.param(route, marks=pytest.mark.gpu) for route in GPU_ROUTES), "bounce"]


def corpus(name):
    """A public test file that is kept beside the checkout. Skips the test where it is absent."""
    path = ROOT.parent / "shared" / "corpus" / name
    if not path.exists():
        pytest.skip(f"the corpus of outside files is not at {path}")
    return path


def render(nodes, name, *, frames=None, options=None, **settings):
    """One node's frames as NumPy arrays. `settings` are top-level keys, `options` go to `open_pipeline`."""
    with crossframe.open_pipeline({"size": "8x6", **settings, "nodes": nodes}, **(options or {})) as pipeline:
        return [
            crossframe.to_numpy(frame.array)
            for frame in pipeline.frames(name, frames=frames if not isinstance(frames, int) else range(frames))
        ]


def constant(array, **keys):
    """A node that gives this frame."""
    format = crossframe.format_for(array.dtype, 4 if array.ndim == 3 else 1)
    return {"type": "python", "function": lambda: array, "size": array.shape[1::-1], "format": format.name, **keys}


def shader(body, *inputs, **keys):
    """A shader node from the body of `mainImage(out vec4 o, vec2 p)`."""
    return {
        "type": "shader",
        "code": f"void mainImage(out vec4 o, vec2 p) {{ {body} }}",
        "inputs": list(inputs),
        **keys,
    }


def python(function, *inputs, **keys):
    return {"type": "python", "function": function, "inputs": list(inputs), **keys}


def random_frame(format, width, height, seed=0):
    """Integers over their whole range; floats from -2 to 2."""
    image = crossframe.Image(width, height, crossframe.FORMATS[format])
    rng, dtype = np.random.default_rng(seed), image.format.dtype
    if image.format.is_float:
        return rng.uniform(-2, 2, image.shape).astype(dtype)
    return rng.integers(0, image.format.full_scale, image.shape, dtype, endpoint=True)


def write(path, text):
    path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
    return path


def cli(*arguments):
    """Run the command in this process. The result has `exit_code`, `stdout`, `stderr` and `output`."""
    from click.testing import CliRunner

    from crossframe.cli import cli

    return CliRunner().invoke(cli, [str(argument) for argument in arguments], catch_exceptions=False)


def run_python(code, *, env=None, **options):
    """Run a script in a new process."""
    command = [sys.executable, "-c", textwrap.dedent(code)]
    return subprocess.run(
        command, capture_output=True, text=True, timeout=120, env={**os.environ, **(env or {})}, **options
    )


def open_fds():
    """How many files are open, other than those that the drivers' own threads close a moment after a run.

    These are Mesa's shader cache and /dev/nvidia0. Memory that CUDA exports is /dev/nvidiactl, which counts.
    """
    count = 0
    for fd in os.listdir("/proc/self/fd"):
        with contextlib.suppress(FileNotFoundError):  # closed since it was listed
            count += not re.search(r"^/dev/nvidia\d|/mesa_shader_cache", os.readlink(f"/proc/self/fd/{fd}"))
    return count


def wait_for(mark, process):
    """Wait until a running render has written the file `mark`."""
    deadline = time.monotonic() + 60
    while not mark.exists():
        if time.monotonic() > deadline or process.poll() is not None:
            process.kill()
            pytest.fail(f"the render did not write {mark.name}")
        time.sleep(0.05)
