"""`crossframe install`."""

from __future__ import annotations

from pathlib import Path

import click

from ..errors import printable
from ..hosts import installing


@click.group("install")
def command() -> None:
    """Add Crossframe to GStreamer or ComfyUI."""


@command.command()
@click.argument("folder", required=False, type=click.Path(file_okay=False, path_type=Path))
def gstreamer(folder: Path | None) -> None:
    """Add the element `crossframe` to your own plugins, or to a FOLDER for GST_PLUGIN_PATH."""
    for path in installing.install_gstreamer(folder or installing.users_plugin_folder()):
        click.echo(printable(f"Wrote {path}"))
    click.echo(f"{'Add the folder to GST_PLUGIN_PATH. ' * bool(folder)}`crossframe doctor` checks that it loads.")


@command.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def comfyui(folder: Path) -> None:
    """Add the node `Crossframe` to the ComfyUI in FOLDER."""
    stub = installing.install_comfyui(folder)
    click.echo(printable(f"Wrote {stub}\nPut pipeline files in {stub.with_name('pipelines')}, and restart ComfyUI."))
