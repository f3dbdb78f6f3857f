"""`crossframe new`."""

from __future__ import annotations

import os
import shlex
from pathlib import Path

import click

from ..errors import UsageError, printable
from .nodes import schema_text

_STARTER = Path(__file__).with_name("_starter")
"""A file that git or `crossframe test` would act on here has `.in` after its name."""


@click.command("new")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def command(folder: Path) -> None:
    """Start a project in FOLDER: a pipeline with its footage, shader, Python and tests. No file is replaced."""
    folder = Path(os.path.expanduser(folder))
    files = {path.name.removesuffix(".in"): path.read_bytes() for path in sorted(_STARTER.iterdir()) if path.is_file()}
    files["crossframe.schema.json"] = schema_text().encode()
    if os.path.lexists(folder / ".gitignore"):
        del files[".gitignore"]
    if taken := [name for name in files if os.path.lexists(folder / name)]:
        raise UsageError(f"{folder} already has {', '.join(taken)}", fix="Name another folder, or move those away.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (folder / name).write_bytes(content)
    except OSError as error:
        raise UsageError(f"cannot write {error.filename or folder}: {error.strerror}") from None
    click.echo(printable(f"Wrote {', '.join(files)}. Next:\n"))
    click.echo(printable(f"  cd {shlex.quote(str(folder))}\n  crossframe render pipeline.yaml"))
