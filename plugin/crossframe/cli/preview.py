"""`crossframe preview`."""

from __future__ import annotations

from typing import Any

import click

from ._options import pipeline_options


@click.command("preview")
@pipeline_options
@click.option("--node", metavar="NAME", help="The node or output to start on, as in scene.depth.")
@click.option("--outputs", is_flag=True, help="For a live pipeline: send and record its outputs meanwhile.")
def command(**options: Any) -> None:
    """Play a pipeline in a window, and reload it when a file is saved."""
    from ..preview.app import preview

    preview(**options)


command.params = [option for option in command.params if option.name != "window"]  # a preview's is always 1
