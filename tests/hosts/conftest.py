"""GStreamer's own programs, with a home and a registry that belong to the tests."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from crossframe.hosts.installing import GSTREAMER_STUB, gstreamer_stub

HEADLESS = {"GST_GL_PLATFORM": "egl", "GST_GL_WINDOW": "egl-device", "GST_GL_API": "opengl3"}


class GStreamer:
    def __init__(self, programs, home):
        self.programs = programs
        kept = {name: value for name, value in os.environ.items() if not name.startswith(("GST_", "XDG_", "PYTHON"))}
        self.env = {**kept, **HEADLESS, "HOME": str(home), "PATH": f"{programs}:{os.defpath}", "LC_ALL": "C.UTF-8"}
        self.stub = home / ".gstreamer-1.0/plugins" / GSTREAMER_STUB

    def run(self, program, *arguments, cwd=None, **env):
        command = [self.programs / program, *map(str, arguments)]
        return subprocess.run(command, cwd=cwd, env=self.env | env, capture_output=True, text=True, timeout=120)


@pytest.fixture(scope="session")
def gstreamer(tmp_path_factory):
    """It has the element, from the Python that runs the tests."""
    if not (launch := shutil.which("gst-launch-1.0")):
        pytest.skip("GStreamer is not installed")
    found = GStreamer(Path(launch).parent, tmp_path_factory.mktemp("home"))
    found.stub.parent.mkdir(parents=True)
    found.stub.write_text(gstreamer_stub(), encoding="utf-8")
    for name in ("python", "glupload", "imagefreeze"):
        if found.run("gst-inspect-1.0", name).returncode:
            pytest.skip(f"GStreamer has no `{name}`")
    if "GStreamer runs Python" in (said := found.run("gst-inspect-1.0", "crossframe").stdout):
        pytest.skip(next(line for line in said.splitlines() if "GStreamer runs Python" in line))
    return found
