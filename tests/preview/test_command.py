"""The command itself, on a virtual X server, with real keys and clicks."""

import contextlib
import os
import shutil
import signal
import struct
import subprocess
import sys
import time

import numpy as np
import pytest

from crossframe.media import read_image
from support import cli, write

PIPELINE = """
    size: 8x8
    frames: 200
    nodes:
      grey: {type: solid, color: [0.2, 0.2, 0.2]}
      main: {type: shader, file: main.glsl}
      out: {type: write, input: main, path: out/f_%04d.png}
    """
SHADER = "void mainImage(out vec4 o, vec2 p) { o = vec4(iFrame, iMouse.xy, 255) / 255.; }"
COMMAND = [sys.executable, "-m", "crossframe", "preview", "p.yaml"]


@pytest.fixture
def folder(tmp_path):
    write(tmp_path / "p.yaml", PIPELINE)
    write(tmp_path / "main.glsl", SHADER)
    return tmp_path


class Desktop:
    def __init__(self, display, dump):
        self.env, self._dump = {**os.environ, "DISPLAY": display}, dump

    def do(self, *words):
        command = ["xdotool", *map(str, words)]
        return subprocess.run(command, env=self.env, capture_output=True, text=True, timeout=60, check=True).stdout

    def pixel(self, x, y):
        """From the server's own memory, an XWD file of BGRX pixels."""
        data = self._dump.read_bytes()
        header = struct.unpack_from(">25I", data)
        start = header[0] + 12 * header[19] + y * header[12] + 4 * x
        return list(data[start : start + 3][::-1])

    @contextlib.contextmanager
    def preview(self, folder, *flags):
        with subprocess.Popen(
            [*COMMAND, *flags], cwd=folder, env=self.env, stderr=subprocess.PIPE, text=True
        ) as process:
            try:
                yield process
            finally:
                process.kill()


@pytest.fixture(scope="module")
def desktop(tmp_path_factory):
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("Xvfb and xdotool are not both installed")
    memory = tmp_path_factory.mktemp("screen")
    command = [
        "Xvfb",
        "-displayfd",
        "1",
        "-screen",
        "0",
        "400x300x24",
        "-nolisten",
        "tcp",
        "-noreset",
        "-fbdir",
        memory,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        yield Desktop(f":{server.stdout.readline().strip()}", memory / "Xvfb_screen0")
        server.terminate()


def until(look, expected):
    deadline = time.monotonic() + 30
    while look() != expected and time.monotonic() < deadline:
        time.sleep(0.02)
    assert look() == expected


def test_a_live_pipeline_records_until_the_preview_is_interrupted(desktop, folder):
    with desktop.preview(folder, "--outputs", "--set", "live=true", "--set", "frames=9999") as process:
        desktop.do("search", "--sync", "--onlyvisible", "--name", "Crossframe")
        until(lambda: len(list(folder.glob("out/recording-*/*.png"))) > 5, True)
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=30)[1]
    assert process.returncode == 0, said
    assert read_image(folder / "out/f_0004.png")[0][0, 0, 0] == 4
    assert not list(folder.glob("out/recording-*"))


def test_a_session(desktop, folder):
    def middle():
        return desktop.pixel(100, 70)

    with desktop.preview(folder, "--set", "size=200x100", "--node", "grey", "--device", "cpu") as process:
        window = desktop.do("search", "--sync", "--onlyvisible", "--name", "Crossframe").strip()
        desktop.do("windowmove", window, 0, 0, "windowsize", window, 200, 120, "mousemove", 50, 25)
        until(lambda: desktop.pixel(1, 1), [51, 51, 51])

        desktop.do("key", "Down")
        until(lambda: middle()[1:], [0, 0])
        first = middle()
        until(lambda: middle() != first, True)  # it plays

        desktop.do("key", "space", "Home", "shift+Right", "Right", "Right", "Left")
        until(lambda: desktop.do("getwindowname", window).strip(), "p.yaml: main, frame 31 - Crossframe")
        until(middle, [31, 0, 0])

        desktop.do("mousedown", 1)
        until(middle, [31, 50, 75])
        desktop.do("mousemove", 160, 90, "mouseup", 1)
        until(middle, [31, 160, 10])
        desktop.do("mousemove", 100, 110, "click", 1)  # on the bar, half way
        until(middle, [100, 160, 10])

        write(folder / "main.glsl", SHADER.replace(";", ""))
        until(lambda: desktop.pixel(1, 1), [113, 30, 12])  # red, over the picture
        assert middle() == [100, 160, 10]
        write(folder / "main.glsl", SHADER.replace("iMouse.xy", "1, 2"))
        until(lambda: desktop.pixel(1, 1), [100, 1, 2])

        desktop.do("key", "s", "Right", "s", "s", "End", "shift+s", "q")
        said = process.communicate(timeout=30)[1]
    assert process.returncode == 0
    assert "main.glsl:1: node 'main': the shader does not compile" in said and "The error is gone" in said
    stills = ["p-main-0100.png", "p-main-0101-2.png", "p-main-0101.png", "p-main-0199.exr"]
    assert sorted(path.name for path in folder.iterdir()) == ["main.glsl", *stills, "p.yaml"]
    assert np.array_equal(read_image(folder / stills[1])[0], np.full((100, 200, 4), (101, 1, 2, 255)))


def test_a_fault_at_the_start_ends_the_command(desktop, folder):
    with desktop.preview(folder, "--node", "mian") as process:
        said = process.communicate(timeout=60)[1]
    assert process.returncode == 2 and "Did you mean 'main'" in said


@pytest.mark.skipif(sys.platform != "linux" or "WAYLAND_DISPLAY" in os.environ, reason="a desktop is always found")
def test_with_no_display_it_says_to_render(folder):
    env = {name: value for name, value in os.environ.items() if name != "DISPLAY"}
    result = subprocess.run(COMMAND, cwd=folder, env=env, capture_output=True, text=True, timeout=60)
    assert result.returncode == 3 and "crossframe render" in result.stderr and "Traceback" not in result.stderr


def test_a_missing_file_needs_no_display(folder):
    result = cli("preview", folder / "q.yaml")
    assert result.exit_code == 2 and "Did you mean 'p.yaml'" in result.stderr
