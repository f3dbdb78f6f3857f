"""`crossframe doctor`."""

from __future__ import annotations

import click

from .. import __version__
from ..errors import MachineError
from ._options import device_option


@click.command("doctor")
@device_option
def command(device: str) -> None:
    """Show the devices, try every route, and say how to mend those that fail."""
    from .. import cuda, gl
    from ..interop.machine import Machine

    click.echo(f"Crossframe {__version__}\n\nCUDA")
    with Machine(device) as machine:
        if machine.cuda:
            for info in cuda.list_devices():
                chosen = ", in use" * (info.ordinal == machine.cuda.ordinal)
                click.echo(f"  {info.ordinal}: {info.name}, {info.memory / 2**30:.0f} GiB, GPU-{info.uuid}{chosen}")
            version = cuda.call("cuDriverGetVersion")
            click.echo(f"  driver for CUDA {version // 1000}.{version % 1000 // 10}, CuPy {machine.xp.__version__}")
            for name, reason in machine.cuda.capabilities.items():
                _verdict(name, MachineError(reason) if reason else None)
        else:
            _verdict("CUDA", machine.cuda_refusal)
        click.echo("\nOpenGL")
        for number, found in enumerate(gl.list_devices()):
            kind = (
                "software"
                if found.software
                else "not CUDA's"
                if found.cuda_ordinal is None
                else f"CUDA device {found.cuda_ordinal}"
            )
            click.echo(f"  EGL device {number}: {kind}")
        click.echo(f"  in use: {machine.renderer}, OpenGL {machine.gl.version}")
        click.echo(
            f"  shaders run as {'compute' if machine.gl.prefers_compute else 'fragment'} shaders by default\n\nRoutes"
        )
        for route, refusal in machine.try_routes().items():
            _verdict(route, refusal)
        click.echo(f"\n`auto` uses {machine.choose_route()}.")


def _verdict(name: str, refusal: MachineError | None) -> None:
    click.echo(f"  {name:18} {f'no: {refusal.cause}' if refusal else 'works'}")
    if refusal and refusal.fix:
        click.echo(f"  {'':18} {refusal.fix}")
