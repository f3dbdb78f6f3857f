"""`lut`."""

from __future__ import annotations

import codecs
import re
import tempfile
from pathlib import Path
from typing import Literal

from crossframe import Image, InputFile, NodeContext, Params

from .._values import Unit, coloured, same_size
from ._ocio import ColourEffect

MAX_LUT_BYTES = 256 << 20


class LutParams(Params):
    file: InputFile
    """Any kind that OpenColorIO reads: .cube, .3dl, .clf, .ctf, .csp, .spi1d, .spi3d, .cdl, .icc and others."""
    interpolation: Literal["tetrahedral", "linear"] = "tetrahedral"
    """Between the points of a 3D table."""
    inverse: bool = False
    """Undo the table."""
    strength: Unit = 1
    """0 leaves the picture as it is."""


class Lut(ColourEffect[LutParams], type="lut"):
    """Apply a colour look-up table to the values as they are. If it leads to another colour space, set `colorspace`."""

    fixed = ("file", "inverse")

    def describe(self, ctx: NodeContext) -> Image:
        import PyOpenColorIO as ocio

        params = self.params
        if params.file.stat().st_size > MAX_LUT_BYTES:
            raise ctx.error(f"{params.file} is larger than {MAX_LUT_BYTES >> 20} MiB, the limit for a LUT", "file")
        # OpenColorIO remembers a file by its path, and expands variables in it. A copy escapes both.
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, "table" + params.file.suffix.lower())
            copy.write_bytes(_contents(params.file))
            transform = ocio.FileTransform(
                str(copy),
                interpolation=ocio.INTERP_LINEAR if params.interpolation == "linear" else ocio.INTERP_BEST,
                direction=ocio.TRANSFORM_DIR_INVERSE if params.inverse else ocio.TRANSFORM_DIR_FORWARD,
            )
            try:
                self.steps = [ocio.Config.CreateRaw().getProcessor(transform)]
            except (ocio.Exception, ocio.ExceptionMissingFile, UnicodeDecodeError) as error:
                reason = " ".join(str(error).replace(str(copy), params.file.name).split())
                reason = reason.rpartition("gave the errors: ")[2][:600]
                raise ctx.error(f"{params.file} cannot be read as a LUT: {reason}", "file") from None
            finally:
                ocio.ClearAllCaches()
        cpu = self.steps[0].getDefaultCPUProcessor()
        return coloured(ctx, same_size(ctx), *(cpu.applyRGB([level / 16] * 3) for level in range(17)))


def _contents(path: Path) -> bytes:
    """OpenColorIO refuses a title in a .cube file with a shaper, though Resolve writes one. Line numbers are kept."""
    data = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    return re.sub(rb"(?im)^[ \t]*(TITLE\b|#).*", b"", data) if path.suffix.lower() == ".cube" else data
