"""`graph`."""

from typing import Any

from pydantic import Field

from crossframe import InputFile, Node, Params


class GraphParams(Params):
    file: InputFile
    """A pipeline file with an `input` node for each input, and an `output:` key."""
    vars: dict[str, Any] = Field(default_factory=dict)
    """Values for its variables. Each may be animated."""
    set: dict[str, Any] = Field(default_factory=dict)
    """Keys of that file to override, as with --set."""


class Graph(Node[GraphParams], type="graph"):
    """The nodes of another file, as one node. They take its place before the pipeline is planned."""

    inputs = (0, None)
    fixed = ("file",)
    is_subgraph = True
