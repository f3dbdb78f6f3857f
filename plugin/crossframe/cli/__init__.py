"""The `crossframe` command. Each module here whose name has no leading underscore defines one `command`."""

from __future__ import annotations

import contextlib
import errno
import importlib
import io
import os
import pkgutil
import signal
import sys
import warnings
from typing import Any

import click

from .. import __version__
from ..errors import CrossframeError, CrossframeWarning, printable, suggest
from ._head_start import OWN_PROCESS

_INTERRUPTED = 130


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in self.list_commands(ctx):
            fix = suggest(cmd_name, self.list_commands(ctx), "commands")
            if cmd_name.lower().endswith((".yaml", ".yml")):
                fix = f"Did you mean `crossframe render {cmd_name}`?"
            raise click.UsageError(f"there is no command '{cmd_name}'. {fix}")
        return importlib.import_module(f"{__name__}.{cmd_name}").command

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
            sys.stdout.reconfigure(errors="backslashreplace")  # as standard error is, so that any name can be printed
        try:
            with warnings.catch_warnings():
                warnings.showwarning = _show_warning
                return super().invoke(ctx)
        except CrossframeError as error:
            click.echo(f"{error.users_traceback()}error: {error}", err=True)
            ctx.exit(error.exit_code)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            click.echo(f"error: cannot write {error.filename or 'the output'}: {error.strerror}", err=True)
            ctx.exit(1)
        except KeyboardInterrupt:
            click.echo("interrupted", err=True)
            ctx.exit(_INTERRUPTED)


def _show_warning(
    message: Warning | str, category: type[Warning], filename: str, lineno: int, *_: Any, **__: Any
) -> None:
    ours = issubclass(category, CrossframeWarning)
    text = printable(f"warning: {message}") if ours else warnings.formatwarning(message, category, filename, lineno)
    with contextlib.suppress(OSError):  # as Python's own does
        click.echo(text.rstrip(), err=True)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def cli() -> None:
    """Run graphs of GLSL shaders and CuPy code over video and images."""


def _interrupt(number: int, frame: object) -> None:
    """The first signal starts the clean-up. A second one ends the process at once, wherever that has got to."""
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, lambda *_: os._exit(_INTERRUPTED))
    raise KeyboardInterrupt


def main() -> None:
    signal.signal(signal.SIGTERM, _interrupt)  # so that a killed render cleans up as well
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, _interrupt)
    cli(prog_name="crossframe", obj=OWN_PROCESS)
