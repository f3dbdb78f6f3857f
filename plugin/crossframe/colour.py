"""The OpenColorIO configuration in which colour space names are looked up."""

from __future__ import annotations

import os
from typing import Any

from .errors import PipelineError


def colour_config() -> Any:
    """The configuration that `OCIO` names, or else OpenColorIO's built-in studio one."""
    import PyOpenColorIO as ocio

    name = os.environ.get("OCIO") or "ocio://studio-config-latest"
    try:
        return ocio.Config.CreateFromFile(name)
    except (ocio.Exception, ocio.ExceptionMissingFile) as error:
        raise PipelineError(
            f"the colour configuration {name} cannot be read: {error}", fix="Check the OCIO variable."
        ) from None
