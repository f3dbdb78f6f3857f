"""The names of colour spaces: a few of our own, and those of the OpenColorIO configuration."""

from __future__ import annotations

import functools
import os
from typing import Any

from .colorimetry import REC2020, Colorimetry, from_interop_id
from .errors import PipelineError

OWN_SPACES = {
    "srgb": Colorimetry("srgb"),
    "linear": Colorimetry("linear"),
    "rec2100-pq": Colorimetry("pq", REC2020),
    "rec2100-hlg": Colorimetry("hlg", REC2020),
    "data": None,
}
"""They mean the same whatever the configuration is."""
CONFIG_PREFIX = "ocio:"
"""Stands before a configuration's name that would otherwise be one of ours."""
_BUILT_IN = "ocio://studio-config-latest"


def colour_config() -> Any:
    """The OpenColorIO configuration in use: the one that `OCIO` names, or else the built-in studio configuration."""
    return _config(os.environ.get("OCIO") or _BUILT_IN)


def _config(name: str) -> Any:
    import PyOpenColorIO as ocio

    try:
        return ocio.Config.CreateFromFile(os.fsencode(name))
    except (ocio.Exception, ocio.ExceptionMissingFile) as error:
        raise PipelineError(
            f"the colour configuration {name} cannot be read: {error}", fix="Check the OCIO variable."
        ) from None


def colorimetry_of(colorspace: str) -> Colorimetry | None:
    """None for data, and for a colour space that is more than a curve and primaries, or does not say what it is."""
    if colorspace in OWN_SPACES:
        return OWN_SPACES[colorspace]
    return _configured(os.environ.get("OCIO") or _BUILT_IN, colorspace)


@functools.cache
def _configured(config: str, colorspace: str) -> Colorimetry | None:
    """By the space's interop ID. Older configurations have none, but use the built-in one's names."""
    for each in (config, _BUILT_IN):
        space = _config(each).getColorSpace(colorspace.removeprefix(CONFIG_PREFIX) if each == config else colorspace)
        if space and space.getInteropID():
            return from_interop_id(space.getInteropID())
    return None
