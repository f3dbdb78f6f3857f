"""Tests that need a model from the hub, among them the examples with a `model` node, skip where it cannot be had."""

import functools

import pytest

import crossframe
from crossframe.spec.document import Document


@functools.cache
def model_refusal(name):
    """Why this machine cannot get the model's libraries or configuration. None if it can."""
    nodes = {"picture": {"type": "solid"}, "net": {"type": "model", "model": name, "input": "picture"}}
    try:
        with crossframe.open_pipeline({"nodes": nodes}) as pipeline:
            pipeline.plan("net")
    except crossframe.MachineError as error:
        return error.cause
    return None


def pytest_runtest_setup(item):
    names = [name for marker in item.iter_markers("hub") for name in marker.args]
    if item.path.suffix == ".yaml":
        names += [node["model"] for node in Document.load(item.path).data["nodes"].values() if node["type"] == "model"]
    for refusal in filter(None, map(model_refusal, names)):
        pytest.skip(refusal)
