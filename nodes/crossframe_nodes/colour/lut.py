"""`lut`."""

from __future__ import annotations

import codecs
import os
import re
import tempfile
from pathlib import Path
from typing import Any, Literal

from crossframe import Image, InputFile, NodeContext, Params

from .._values import Unit, coloured, same_size
from ._cube import OLDER_SUFFIXES, is_cube, read_cube, read_older
from ._ocio import ColourEffect, in_space

MAX_LUT_BYTES = 256 << 20


class LutParams(Params):
    file: InputFile
    """The table: a .cube, .vlt, .dat, .ilut or .olut file, or any that OpenColorIO reads, such as .3dl, .clf, .ctf,
    .csp, .spi3d, .cdl or .icc."""
    interpolation: Literal["tetrahedral", "linear"] = "tetrahedral"
    """How colours between the points of a 3D table are found."""
    inverse: bool = False
    """Undo the table."""
    correction: int | str | None = None
    """Which one of a .ccc or .cdl file's corrections, by its id or its number from 0. By default the first."""
    strength: Unit = 1
    """How much of the change is applied. 0 leaves the picture as it is."""


class Lut(ColourEffect[LutParams], type="lut"):
    """Apply a colour look-up table from a file.

    The table is applied to the values as they are stored. If the table leads to another colour space, set `colorspace`
    to label the result.

    Example:
        nodes:
          card: {type: test_pattern}
          look: {type: lut, input: card, file: faded.cube, strength: 0.8}

    With faded.cube:
        LUT_1D_SIZE 2
        0.10 0.25 0.35
        1.00 0.85 0.60
    """

    fixed = ("file", "inverse", "correction")

    def describe(self, ctx: NodeContext) -> Image:
        import PyOpenColorIO as ocio

        params = self.params
        if params.file.stat().st_size > MAX_LUT_BYTES:
            raise ctx.error(f"{params.file} is larger than {MAX_LUT_BYTES >> 20} MiB, the limit for a LUT", "file")
        try:
            self.steps = [self._processor(params.file)]
            cpu = self.steps[0].getDefaultCPUProcessor()
        except (ocio.Exception, ocio.ExceptionMissingFile, ValueError) as error:
            reason = " ".join(str(error).split()).rpartition("gave the errors: ")[2][:600]
            raise ctx.error(f"{params.file} cannot be read as a LUT: {reason}", "file") from None
        finally:
            ocio.ClearAllCaches()
        image = in_space(same_size(ctx), ctx.colorspace) if ctx.colorspace else same_size(ctx)
        return coloured(ctx, image, *(cpu.applyRGB([level / 16] * 3) for level in range(17)))

    def _processor(self, path: Path) -> Any:
        import PyOpenColorIO as ocio

        params, config = self.params, ocio.Config.CreateRaw()
        interpolation = ocio.INTERP_LINEAR if params.interpolation == "linear" else ocio.INTERP_BEST
        direction = ocio.TRANSFORM_DIR_INVERSE if params.inverse else ocio.TRANSFORM_DIR_FORWARD
        if (suffix := path.suffix.lower()) == ".dctl":
            raise ValueError("it is a program that only Resolve runs. Have Resolve generate a .cube from it")
        if is_cube(text := path.read_text(encoding="utf-8-sig", errors="replace")):
            return config.getProcessor(read_cube(text, interpolation, is_vlt=suffix == ".vlt"), direction)
        if text.startswith("\ufffd\ufffd") and "\0" in text[:4]:
            raise ValueError("it is saved as UTF-16, and must be UTF-8")
        if suffix in OLDER_SUFFIXES:
            return config.getProcessor(read_older(text, interpolation, suffix), direction)
        # OpenColorIO expands variables in a path, which a copy escapes. A Discreet table's name gives its depth, and a
        # .ctf may name files beside it.
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, re.sub(r"[^\w.]", "_", path.stem, flags=re.ASCII) + suffix)
            copy.write_bytes(path.read_bytes().removeprefix(codecs.BOM_UTF8))
            config.setWorkingDir(os.fsencode(path.parent))
            config.setSearchPath(".")
            transform = ocio.FileTransform(str(copy), str(params.correction or ""), interpolation, direction)
            try:
                return config.getProcessor(transform)
            except (ocio.Exception, ocio.ExceptionMissingFile) as error:
                raise ValueError(str(error).replace(str(copy), path.name)) from None
