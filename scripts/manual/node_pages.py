"""The node reference."""

import inspect

from crossframe.node.registry import registry
from crossframe.node.released import count_in_words
from crossframe.spec import reference

from . import MADE


def pages() -> dict[str, str]:
    return {"reference/nodes.md": node_reference()}


def node_reference() -> str:
    types = {
        name: kind for name, kind in sorted(registry().types.items()) if kind.__module__.startswith("crossframe_nodes")
    }
    lines = [
        f"{MADE}\n# Node reference\n",
        "Every node also takes the [common keys](pipeline-files.md#nodes). `crossframe nodes TYPE` prints the same.\n",
        " · ".join(f"[{name}](#{name})" for name in types),
    ]
    for name, kind in types.items():
        lines += [f"\n## {name}\n", inspect.getdoc(kind), f"\nInputs: {count_in_words(kind.inputs)}."]
        if parameters := reference.parameters(kind.params_model):
            lines += ["\n| Key | Type | Default | |\n|---|---|---|---|"]
            for key, *cells in parameters:
                lines.append(" | ".join(["", f"`{key}`", *(cell.replace("|", "\\|") for cell in cells), ""]).strip())
    return "\n".join(lines) + "\n"
