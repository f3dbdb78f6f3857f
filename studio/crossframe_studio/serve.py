"""What `crossframe studio` runs."""

from __future__ import annotations

import contextlib
import os
import secrets
import socket
import sys
import tempfile
import threading
import webbrowser
from pathlib import Path

import uvicorn

from crossframe.devices import device_name
from crossframe.errors import MachineError, PipelineError, missing, why_no_path
from crossframe.interop.machine import check_route
from crossframe.limits import MAX_FILE_BYTES

from .server.app import PAGE, make_app
from .server.guard import is_loopback
from .server.studio import Studio

_USUAL_PORT = 8420


def serve(file: str, device: str, route: str | None, host: str, port: int | None, no_browser: bool) -> None:
    path, device = Path(os.path.expanduser(file)), device_name(device)
    if why_no_path(path) or not os.path.isdir(path.absolute().parent) or (os.path.exists(path) and not path.is_file()):
        raise PipelineError(missing(path))
    check_route(route)
    if not (PAGE / "studio.js").is_file():
        raise MachineError("the studio's page has not been built", fix="Run `pip install ./studio` again.")
    token = secrets.token_urlsafe(24)
    with _listen(host, port) as listener, tempfile.TemporaryDirectory(prefix="crossframe-") as scratch:
        address = _announce(host, listener.getsockname()[1], token)
        if not no_browser and (sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & {*os.environ}):
            threading.Thread(target=_open_browser, args=(address, Path(scratch)), daemon=True).start()
        app = make_app(Studio(path, device, route, Path(scratch)), token, host)
        limits = {"ws_max_size": 16 * MAX_FILE_BYTES, "timeout_graceful_shutdown": 2}
        config = uvicorn.Config(app, log_level="warning", ws_per_message_deflate=False, **limits)  # type: ignore[arg-type]
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with contextlib.suppress(*([OSError] if port is None else [])):
            return socket.create_server((host, _USUAL_PORT if port is None else port), family=family)
        return socket.create_server((host, 0), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise MachineError(
            f"cannot listen on {host}:{port or 0}: {cause}", fix="`--port 0` picks a free port."
        ) from None


def _announce(host: str, port: int, token: str) -> str:
    name = socket.gethostname() if host in ("", "0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    print(address := f"http://{name}:{port}/?token={token}", flush=True)
    advice = f"From another machine, first run: ssh -L {port}:{name}:{port} {socket.gethostname()}"
    if not is_loopback(host):
        advice = "warning: whoever reads this address off the network can run code here. An SSH tunnel hides it."
    print(f"{advice}\nCtrl-C stops the studio.", file=sys.stderr, flush=True)
    return address


def _open_browser(address: str, scratch: Path) -> None:
    """By way of a private file, since other users can read a browser's command line."""
    (page := scratch / "open.html").write_text(f'<meta http-equiv="refresh" content="0;url={address}">', "utf-8")
    webbrowser.open(page.as_uri())
