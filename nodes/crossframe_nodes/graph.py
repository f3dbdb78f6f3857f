"""`graph`."""

from typing import Any

from pydantic import Field

from crossframe import InputFile, Node, Params


class GraphParams(Params):
    file: InputFile
    """A pipeline file with an `input` node for each input, and an `output:` key."""
    vars: dict[str, Any] = Field(default_factory=dict)
    """Values for the file's variables. Each may be animated."""
    set: dict[str, Any] = Field(default_factory=dict)
    """Keys of the file to override, as with `--set`."""


class Graph(Node[GraphParams], type="graph"):
    """Use another pipeline file as one node.

    The file's nodes take this node's place before the pipeline is planned.

    Example:
        nodes:
          card:   {type: test_pattern}
          dreamy: {type: graph, file: glow.yaml, input: card, vars: {amount: 0.9}}

    With glow.yaml:
        vars: {amount: 0.5}
        nodes:
          image: {type: input}
          soft:  {type: blur, input: image, sigma: 5%}
          mixed: {type: composite, inputs: [image, soft], mode: screen, opacity: "${amount}"}
        output: mixed
    """

    inputs = (0, None)
    fixed = ("file",)
    is_subgraph = True
