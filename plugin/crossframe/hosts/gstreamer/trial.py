"""Asking GStreamer whether it can load the element."""

from __future__ import annotations

import re
import shutil
import subprocess

from ...errors import MachineError

_PACKAGES = (
    "On Debian or Ubuntu, install gstreamer1.0-tools gstreamer1.0-gl gstreamer1.0-python3-plugin-loader "
    "python3-gst-1.0 gir1.2-gst-plugins-base-1.0."
)


def refusal() -> MachineError | None:
    """Why a GStreamer program that is started from here would have no working element, or None."""
    if not shutil.which("gst-inspect-1.0"):
        return MachineError("there is no gst-inspect-1.0", fix=_PACKAGES)
    if element := _inspect("crossframe"):
        reason = re.search(r"Crossframe cannot be loaded.*", element)
        return MachineError(reason[0]) if reason else None
    if not _inspect("python"):
        fix = "If you have them, leave any virtual environment, and delete ~/.cache/gstreamer-1.0."
        return MachineError("GStreamer's Python loader is missing, or has failed", fix=f"{_PACKAGES} {fix}")
    fix = f"A folder of your own choice must be in GST_PLUGIN_PATH. {_PACKAGES}"
    return MachineError("GStreamer does not find the element", fix=fix)


def _inspect(name: str) -> str:
    """What GStreamer says of an element or a plugin. Empty if there is none."""
    result = subprocess.run(["gst-inspect-1.0", name], capture_output=True, text=True, errors="replace")
    return "" if result.returncode else result.stdout
