"""Naming the node in what it raises."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import NoReturn

from ..errors import CrossframeError, NodeError, is_ours
from ..node.node import EndOfStream
from ..spec.nodes import NodeSpec


def fail(spec: NodeSpec, error: Exception, index: int | None = None) -> NoReturn:
    at = "" if index is None else f" at frame {index}"
    with spec.blame():
        if isinstance(error, NodeError) and error.show_cause and at:
            error.cause = f"{at.strip()}, {error.cause}"
        if isinstance(error, CrossframeError | EndOfStream):
            raise error
        wrapped = NodeError(f"failed{at}: {type(error).__name__}: {error}")
        wrapped.show_cause = not is_ours(spec.kind)
        raise wrapped from error


@contextlib.contextmanager
def blame(spec: NodeSpec) -> Iterator[None]:
    try:
        yield
    except Warning:  # which the program has asked to have raised
        raise
    except Exception as error:
        fail(spec, error)
