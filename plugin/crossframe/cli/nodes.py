"""`crossframe nodes`."""

from __future__ import annotations

import json
import textwrap

import click


@click.command("nodes")
@click.argument("type_name", metavar="[TYPE]", required=False)
@click.option("--schema", is_flag=True, help="Print a JSON Schema of the pipeline file, for editors.")
def command(type_name: str | None, schema: bool) -> None:
    """List the node types, or show one type's parameters and example."""
    from ..node.registry import registry
    from ..node.released import count_in_words
    from ..spec import reference
    from ..spec.nodes import type_named

    if schema:
        click.echo(schema_text(), nl=False)
        return
    page = click.HelpFormatter(max_width=120)
    if type_name is None:
        page.write_dl([(name, reference.summary(kind)) for name, kind in sorted(registry().types.items())])
        for problem in registry().problems:
            click.echo(f"warning: {problem}", err=True)
    else:
        kind = type_named(type_name)
        docstring = reference.docstring(kind)
        page.write_text(f"{type_name}: {docstring.prose}\n\nInputs: {count_in_words(kind.inputs)}.")
        rows = [
            (name, f"{spelled}{f' ({default})' if default else ''}. {description}")
            for name, spelled, default, description in reference.parameters(kind.params_model)
        ]
        if rows:
            with page.section("Parameters"):
                page.write_dl(rows)
        blocks = {"Example": docstring.example, **{f"With {name}": text for name, text in docstring.files.items()}}
        for heading, text in blocks.items():
            if text:
                page.write(f"\n{heading}:\n{textwrap.indent(text, '  ')}")
    click.echo(page.getvalue(), nl=False)


def schema_text() -> str:
    """The JSON Schema of a pipeline file."""
    from ..spec import reference
    from ..testing.spec import TestSpec

    return f"{json.dumps(reference.json_schema(TestSpec), indent=1)}\n"
