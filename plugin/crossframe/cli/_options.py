"""The flags that several commands share."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from ..addresses import without_secrets
from ..errors import Location
from ..limits import MAX_WINDOW
from ._head_start import OWN_PROCESS, head_start

if TYPE_CHECKING:
    from ..pipeline.pipeline import Pipeline

F = TypeVar("F", bound=Callable[..., Any])
_END = r"\d{0,10}|\d{0,9}\.?\d{1,9}s"


def _overrides(ctx: click.Context, option: click.Parameter, pairs: Sequence[str]) -> dict[str, Any]:
    from ..spec.document import UnparsedValue

    return {key: UnparsedValue(value) for key, value in _pairs(pairs, "KEY=VALUE, as in clip.path=x.mp4")}


def _variables(ctx: click.Context, option: click.Parameter, pairs: Sequence[str]) -> dict[str, Any]:
    from ..spec.document import Given

    pairs_read = _pairs(pairs, "NAME=VALUE, as in name=Bob")
    return {name: Given(value, Path.cwd(), Location(f"--var {name}")) for name, value in pairs_read}


def _pairs(pairs: Sequence[str], form: str) -> Iterator[tuple[str, str]]:
    for pair in pairs:
        if "=" not in pair.lstrip("="):
            raise click.BadParameter(without_secrets(f"'{pair}' is not {form}"))
        key, _, value = pair.partition("=")
        yield key.strip(), value


def _frames(ctx: click.Context, option: click.Parameter, text: str | None) -> slice | list[Any] | None:
    if text is None:
        return None
    match = re.fullmatch(rf"({_END})(:({_END}))?", text.strip())
    if not match or not match[0]:
        raise click.BadParameter(f"'{text}' is not START:END, as in 30:60 or 1s:2s, or one index")
    start, stop = (int(end) if end.isdecimal() else end or None for end in (match[1] or "0", match[3] or ""))
    return slice(start, stop) if match[2] else slice(start, start + 1) if isinstance(start, int) else [start]


frames_option = click.option(
    "--frames",
    metavar="START:END",
    callback=_frames,
    help="Only these frames, or seconds as in 1s:2s; END is excluded.",
)
device_option = click.option(
    "--device",
    default="auto",
    metavar="auto|cpu|gl|N",
    help="A CUDA device; or, with NumPy, gl for any graphics card and cpu for Mesa on the CPU.",
)


def pipeline_options(command: F) -> F:
    """FILE, `--set`, `--var`, `--device`, `--route` and `--window`: the keyword arguments of `open_from`."""
    for option in (
        click.option("--window", type=click.IntRange(1, MAX_WINDOW), metavar="N", help="Frames for each hand-over."),
        click.option("--route", metavar="ROUTE", help="Use this route, and never fall back."),
        device_option,
        click.option(
            "--set",
            "overrides",
            multiple=True,
            metavar="KEY=VALUE",
            callback=_overrides,
            help="Override a key, as in clip.path=x.mp4.",
        ),
        click.option(
            "--var", "variables", multiple=True, metavar="NAME=VALUE", callback=_variables, help="Set a variable."
        ),
        click.argument("file"),
    ):
        command = option(command)
    return command


def open_from(
    file: str, overrides: dict[str, Any], variables: dict[str, Any], device: str, route: str | None, window: int | None
) -> Pipeline:
    """Call this before importing the engine, so that the device opens meanwhile."""
    with head_start(device) if click.get_current_context().obj is OWN_PROCESS else contextlib.nullcontext():
        from ..pipeline.pipeline import open_pipeline

        return open_pipeline(file, set=overrides, vars=variables, device=device, route=route, window=window)
