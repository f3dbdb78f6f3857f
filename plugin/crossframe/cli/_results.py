"""What `crossframe test` and `crossframe diff` share: the report flags, and how results are printed."""

from __future__ import annotations

import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import click

if TYPE_CHECKING:
    from ..testing.results import Result, Results

Command = TypeVar("Command", bound=Callable[..., Any])
_COLOURS = {"passed": "green", "updated": "blue", "skipped": "yellow", "failed": "red", "error": "red"}


class ReportFile(click.Path):
    """Refuses another kind of file, because `--report clip.yaml` is a forgotten name and would destroy the input."""

    def __init__(self, *suffixes: str) -> None:
        super().__init__(dir_okay=False, path_type=Path)
        self.suffixes = suffixes

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if Path(value).suffix.lower() not in self.suffixes:
            self.fail(f"expected the name of the {self.suffixes[0]} file to write, got {value}", param, ctx)
        return super().convert(value, param, ctx)


def report_options(command: Command) -> Command:
    html, xml = ReportFile(".html", ".htm"), ReportFile(".xml")
    for option in (
        click.option("--json", "as_json", is_flag=True, help="Print one JSON object; text goes to standard error."),
        click.option("--junit", type=xml, metavar="FILE.xml", help="Write JUnit XML."),
        click.option("--report", type=html, metavar="FILE.html", help="Write one self-contained page with pictures."),
    ):
        command = option(command)
    return command


def print_result(result: Result, as_json: bool) -> None:
    click.echo(f"{click.style(result.status.ljust(7), fg=_COLOURS[result.status])} {result.title}", err=as_json)
    lines = [result.explain(), *(f"warning: {warning}" for warning in result.warnings), *result.notes]
    if text := "\n".join(filter(None, lines)):
        click.echo(textwrap.indent(text, " " * 8), err=as_json)


def finish(run: Results, report: Path | None, junit: Path | None, as_json: bool) -> NoReturn:
    from ..testing.report import save, to_html, to_json, to_junit

    if report:
        save(report, to_html(run))
        click.echo(f"report: {report}", err=as_json)
    if junit:
        save(junit, to_junit(run))
    if as_json:
        click.echo(to_json(run))
    raise click.exceptions.Exit(run.exit_code)
