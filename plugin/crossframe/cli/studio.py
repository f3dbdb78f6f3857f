"""`crossframe studio`."""

from __future__ import annotations

import importlib.util
from typing import Any

import click

from ..errors import MachineError
from ._options import pipeline_options


@click.command("studio")
@pipeline_options
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="Listen here, and not on loopback alone.")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="0 picks one. By default 8420, if it is free.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def command(**options: Any) -> None:
    """See and edit a pipeline in the browser."""
    if importlib.util.find_spec("crossframe_studio") is None:
        fix = "In Crossframe's folder, run `pip install ./studio`."
        raise MachineError("the studio is installed separately, and is not here", fix=fix)
    importlib.import_module("crossframe_studio.serve").serve(**options)


# Its window is always 1, and a value that is set from outside would hide an edit.
command.params = [option for option in command.params if option.name not in ("window", "overrides", "variables")]
