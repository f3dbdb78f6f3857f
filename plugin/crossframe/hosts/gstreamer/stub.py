"""Gives GStreamer's Python loader the element `crossframe`, from the environment that installed this file.

The loader embeds the system's Python, whose version may be any. So this file imports nothing of Crossframe's at first.
"""

from __future__ import annotations

import importlib
import site
import sys
from typing import Any

import gi

for _library in ("Gst", "GstBase", "GstGL"):
    gi.require_version(_library, "1.0")

from gi.repository import GLib, GObject, Gst, GstBase  # noqa: E402

ENVIRONMENT: dict[str, Any] = {}


def _enter_environment() -> None:
    ours, theirs = ENVIRONMENT["version"], f"{sys.version_info.major}.{sys.version_info.minor}"
    if ours != theirs:
        raise ImportError(
            f"it is installed for Python {ours}, and GStreamer runs Python {theirs}. "
            f"Install it in an environment made by python{theirs}"
        )
    systems, sys.path[:] = list(sys.path), ENVIRONMENT["folders"] + sys.path
    for folder in ENVIRONMENT["folders"]:
        site.addsitedir(folder)
    sys.path.sort(key=lambda folder: folder in systems and folder not in ENVIRONMENT["folders"])  # the system's last
    usual = site.getsitepackages  # CuPy seeks CUDA's libraries in these
    site.getsitepackages = lambda prefixes=None: [*([] if prefixes else ENVIRONMENT["sites"]), *usual(prefixes)]


def _refusing(reason: str) -> type:
    """An element that says why it cannot work. With none at all, the reason would be shown only by the first scan."""

    class Refusing(GstBase.BaseTransform):  # type: ignore[misc]
        __gtype_name__ = "GstCrossframeRefusing"
        __gstmetadata__ = ("Crossframe", "Filter/Effect/Video", reason, "Crossframe")
        __gsttemplates__ = tuple(
            Gst.PadTemplate.new(name, way, Gst.PadPresence.ALWAYS, Gst.Caps.new_any())
            for name, way in (("sink", Gst.PadDirection.SINK), ("src", Gst.PadDirection.SRC))
        )
        pipeline = GObject.Property(type=str)
        vars = GObject.Property(type=str)

        def do_start(self) -> bool:
            error = GLib.Error.new_literal(Gst.LibraryError.quark(), reason, Gst.LibraryError.INIT)
            self.post_message(Gst.Message.new_error(self, error, ""))
            return False

    return Refusing


def _element() -> type:
    try:
        if "crossframe" not in sys.modules:  # a Python application may have its own
            _enter_environment()
        return importlib.import_module("crossframe.hosts.gstreamer.element").Element
    except ImportError as error:
        return _refusing(f"Crossframe cannot be loaded: {error}. Then run `crossframe install gstreamer` again.")


Gst.init(None)
__gstelementfactory__ = ("crossframe", Gst.Rank.NONE, _element())
