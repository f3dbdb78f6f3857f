"""`crossframe doctor`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from .. import __version__
from ..errors import MachineError, printable
from ._options import device_option

if TYPE_CHECKING:
    from ..interop.machine import Machine


@click.command("doctor")
@device_option
def command(device: str) -> None:
    """Show the devices, try every route, and say how to mend those that fail."""
    from ..interop.machine import Machine

    click.echo(f"Crossframe {__version__}\n\nCUDA")
    with Machine(device) as machine:
        _show_cuda(machine)
        click.echo("\nOpenGL")
        _show_gl(machine)
        click.echo("\nRoutes")
        for route, refusal in machine.try_routes().items():
            _verdict(route, refusal)
        click.echo(f"\n`auto` uses {machine.choose_route()}.")
    click.echo("\nHosts")
    _show_hosts()


def _show_cuda(machine: Machine) -> None:
    from .. import cuda

    if not machine.cuda:
        _verdict("CUDA", machine.cuda_refusal)
        return
    for info in cuda.list_devices():
        chosen = ", in use" * (info.ordinal == machine.cuda.ordinal)
        click.echo(f"  {info.ordinal}: {info.name}, {info.memory / 2**30:.0f} GiB, GPU-{info.uuid}{chosen}")
    version = cuda.call("cuDriverGetVersion")
    click.echo(f"  driver for CUDA {version // 1000}.{version % 1000 // 10}, CuPy {machine.xp.__version__}")
    for name, reason in machine.cuda.capabilities.items():
        _verdict(name, MachineError(reason) if reason else None)


def _show_gl(machine: Machine) -> None:
    from ..gl import HeadlessContext
    from ..interop.gl_device import egl_devices, is_software

    cards = []
    for number, found in enumerate(egl_devices()):
        try:
            with HeadlessContext(found) as context:
                said = context.renderer
                if not is_software(context):
                    cards.append(said)
        except MachineError as error:
            said = f"no: {error.cause}"
        paired = f", CUDA device {found.cuda_ordinal}" * (found.cuda_ordinal is not None)
        click.echo(f"  gl:{number}: {said}{paired}")
    click.echo(f"  in use: {machine.renderer}, OpenGL {machine.gl.version}")
    click.echo(f"  shaders run as {'compute' if machine.gl.prefers_compute else 'fragment'} shaders by default")
    if cards and is_software(machine.gl):
        click.echo(f"  Shaders run on the CPU. `--device gl` runs them on {cards[0]}, with NumPy arrays.")


def _show_hosts() -> None:
    from ..hosts import installing
    from ..hosts.gstreamer.trial import refusal

    plugins, comfyuis = map(installing.installed, (installing.GSTREAMER_STUB, installing.COMFYUI_STUB))
    for folder in plugins:
        click.echo(printable(f"  {'GStreamer':18} installed in {folder}"))
    if plugins:
        _verdict("", refusal())
    else:
        click.echo(f"  {'GStreamer':18} not installed: `crossframe install gstreamer`")
    for said in [f"installed in {folder}" for folder in comfyuis] or [
        "not installed: `crossframe install comfyui FOLDER`"
    ]:
        click.echo(printable(f"  {'ComfyUI':18} {said}"))


def _verdict(name: str, refusal: MachineError | None) -> None:
    click.echo(f"  {name:18} {f'no: {refusal.cause}' if refusal else 'works'}")
    if refusal and refusal.fix:
        click.echo(f"  {'':18} {refusal.fix}")
