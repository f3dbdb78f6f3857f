"""Writing the stubs that hosts load, and the list of where they are."""

from __future__ import annotations

import importlib.util
import os
import site
import sys
import sysconfig
from pathlib import Path

import click

from ..errors import OUR_PACKAGES, UsageError

GSTREAMER_STUB = Path("python", "crossframe_element.py")
"""Within a folder of GStreamer's plugins."""
COMFYUI_STUB = Path("custom_nodes", "ComfyUI-Crossframe", "__init__.py")
"""Within ComfyUI's folder."""
_MARK = b"# Written by `crossframe install`, which may replace it. To uninstall, delete this file.\n"
_PLACEHOLDER = "ENVIRONMENT: dict[str, Any] = {}"
_FIND_GI = "import sys; sys.orig_argv or sys.path.append('/usr/lib/python3/dist-packages')\n"
"""GStreamer's loader takes on the virtual environment that is active, where it would miss Debian's `gi` and be
blacklisted. Only an embedded Python has no `orig_argv`."""


def users_plugin_folder() -> Path:
    """Where GStreamer's Python loader looks without being told to."""
    return Path.home() / ".gstreamer-1.0" / "plugins"


def gstreamer_stub() -> str:
    """The text of a stub that is tied to this Python and its packages."""
    specs = map(importlib.util.find_spec, OUR_PACKAGES)
    homes = [str(Path(spec.origin).parents[1]) for spec in specs if spec and spec.origin]
    added = [os.path.abspath(folder) for folder in os.environ.get("PYTHONPATH", "").split(os.pathsep) if folder]
    own = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    environment = {
        "version": f"{sys.version_info.major}.{sys.version_info.minor}",
        "sites": site.getsitepackages(),
        "folders": list(dict.fromkeys([*added, *homes, *own, *site.getsitepackages()])),
    }
    return _template("gstreamer").replace(_PLACEHOLDER, _PLACEHOLDER.replace("{}", ascii(environment)))


def install_gstreamer(plugins: Path) -> list[Path]:
    """Put the element into a folder of plugins. Returns the files written, the stub first."""
    written = [_write(plugins / GSTREAMER_STUB, gstreamer_stub())]
    packages = Path(sysconfig.get_path("purelib"))
    if sys.prefix != sys.base_prefix and os.access(packages, os.W_OK):
        written.append(_write(packages / "crossframe_gstreamer.pth", _FIND_GI))
    return written


def install_comfyui(comfyui: Path) -> Path:
    """Put the node into ComfyUI's folder. Returns the stub's path."""
    if not os.path.isdir(comfyui / COMFYUI_STUB.parts[0]):
        raise UsageError(
            f"{comfyui} is not ComfyUI's folder: it has no `{COMFYUI_STUB.parts[0]}`",
            fix=f"Give the folder that holds `{COMFYUI_STUB.parts[0]}`.",
        )
    return _write(comfyui / COMFYUI_STUB, _template("comfyui"), "pipelines")


def installed(stub: Path) -> list[Path]:
    """The folders in which this user has put that stub, and where it still is."""
    paths = (path for path in _recorded() if path.match(str(stub)) and _is_ours(path))
    return [path.parents[len(stub.parts) - 1] for path in paths]


def _template(host: str) -> str:
    return (Path(__file__).parent / host / "stub.py").read_text(encoding="utf-8")


def _is_ours(path: Path) -> bool:
    is_readable = os.path.isfile(path) and os.access(path, os.R_OK)
    return is_readable and not path.is_symlink() and path.read_bytes().startswith(_MARK)


def _write(path: Path, text: str, *folders: str) -> Path:
    path = Path(os.path.abspath(path))
    if os.path.lexists(path) and not _is_ours(path):
        raise UsageError(f"{path} is there already, and Crossframe did not write it", fix="Move it away first.")
    try:
        for folder in (path.parent, *(path.parent / name for name in folders), _record().parent):
            folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(_MARK + text.encode())
        _record().write_bytes(b"\0".join(map(os.fsencode, dict.fromkeys([*_recorded(), path]))))
    except OSError as error:
        raise UsageError(f"cannot write {error.filename or path}: {error.strerror}") from None
    return path


def _record() -> Path:
    return Path(click.get_app_dir("crossframe"), "installed")


def _recorded() -> list[Path]:
    content = _record().read_bytes() if os.path.isfile(_record()) else b""
    return [Path(os.fsdecode(name)) for name in content.split(b"\0") if name]
