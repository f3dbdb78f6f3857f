"""Warnings of what runs, but most likely not as its author meant."""

from __future__ import annotations

import warnings

from crossframe import CrossframeError, CrossframeWarning


def warn(problem: CrossframeError) -> None:
    warnings.warn(str(problem), CrossframeWarning, stacklevel=1)
