"""Which encoding a `write` node's keys ask for, on which encoder, and what of the frames it loses."""

from __future__ import annotations

import contextlib
import re
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crossframe import FallbackWarning, Image, NodeContext
from crossframe.media import Encoding, EncodingError, choose_encoding

from .._values import is_hdr
from ._write_params import WriteParams

if TYPE_CHECKING:
    from crossframe.cuda import Device

PIPE = Path("-")
_SETTINGS = ("codec", "quality", "pixel_format", "alpha", "matrix", "range")
_WITH_BITRATE = ("h264", "hevc", "vp9", "av1")
_WITHOUT_NVENC = re.compile(r"\b(A30|A[18]00|H[128]00|H20|GH200|G?B[123]00)\b")
"""Cards on which `auto` spares itself the trial, which takes a CUDA context of its own."""


@contextlib.contextmanager
def blaming_keys(ctx: NodeContext) -> Iterator[None]:
    """Turn an `EncodingError` into an error at the node's key of the same name."""
    try:
        yield
    except EncodingError as error:
        raise ctx.error(error.cause, error.key, fix=error.fix) from None


def own_options(params: WriteParams) -> Mapping[str, Any]:
    """The encoder's options that the user has set, `bitrate` among them."""
    return {"b": params.bitrate, **params.options} if params.bitrate else params.options


def encoding_for(params: WriteParams, ctx: NodeContext, given: Image) -> Encoding:
    """The encoding for frames like `given`."""
    if address := params.address:
        suffix = "WHIP" if address.kind == "web" else address.kind.upper()
    else:
        suffix = ".y4m" if params.path == PIPE else params.path.suffix.lower()
    if params.bitrate and params.quality:
        raise ctx.error("`bitrate` and `quality` both say how large the video is", "bitrate", fix="Remove one.")
    settings = {key: getattr(params, key) for key in _SETTINGS}
    with blaming_keys(ctx):
        encoding = choose_encoding(
            suffix, given, **settings, options=own_options(params), as_given=bool(ctx.colorspace)
        )
        encoding = _with_hardware(encoding, params, ctx.machine.cuda)
    if params.bitrate and encoding.codec not in _WITH_BITRATE:
        raise ctx.error(f"{encoding.codec} has no `bitrate`", "bitrate", fix="Remove it, or choose another `codec`.")
    return encoding


def _with_hardware(encoding: Encoding, params: WriteParams, cuda: Device | None) -> Encoding:
    """The encoding on NVENC, if the keys allow that and the card takes it."""
    named = params.codec or ""
    insists = params.hardware is True or (params.hardware and named.endswith("_nvenc"))
    may = params.hardware and not params.options and not named.startswith("lib") and encoding.has_nvenc
    reason = "there is no NVIDIA GPU in use"
    if cuda and (insists or (may and not _WITHOUT_NVENC.search(cuda.name))):
        try:
            with cuda.current():
                return encoding.on_nvenc(cuda.ordinal, params.quality, own_options(params))
        except EncodingError as error:
            reason = f"{error.cause}. {error.fix}" if error.fix else error.cause
            insists = insists or (error.key == "hardware" and bool(error.fix))
    if insists:
        warnings.warn(f"{params.path.name} is encoded on the CPU, not NVENC: {reason}", FallbackWarning, 1)
    return encoding


def losses(params: WriteParams, ctx: NodeContext, encoding: Encoding, want: Image) -> Iterator[str]:
    """A warning for each thing that the video will lack of the node's input. `want` is what the encoder is given."""
    yield from _lost_depth(params, ctx, encoding, want)
    yield from _lost_highlights(params, ctx)
    yield from encoding.warnings


def _lost_depth(params: WriteParams, ctx: NodeContext, encoding: Encoding, want: Image) -> Iterator[str]:
    have, layout = ctx.inputs[0], encoding.layout
    if params.pixel_format or ctx.format:
        return
    source = have.tags.get("color")
    enough = source.bits if source and source.bits > 8 else 10 if is_hdr(want) else 32
    if layout.bits < min(8 * have.dtype.itemsize, enough) or (have.format.is_float and encoding.codec == "ffv1"):
        accept = "format: rgba8" if layout.name == "pal8" else f"pixel_format: {encoding.pixel_format}"
        deeper = encoding.codec == "vp9" and layout.bits == 8 and (enough < 32 or not have.format.is_float)
        other = f", or `codec: av1` for 10 bits{' without alpha' * layout.alpha}" * deeper
        yield f"{params.path.name} keeps {layout.bits} bits of {have.format}. Set `{accept}` to accept that{other}."


def _lost_highlights(params: WriteParams, ctx: NodeContext) -> Iterator[str]:
    have = ctx.inputs[0]
    source = have.tags.get("file_colour", have).tags.get("color")
    if source and source.is_hdr and have.colorspace == "linear" and not ctx.colorspace:
        yield (
            f"the frames are linear light from HDR, which {params.path.name} clips at 100 nits. Put a"
            " `tonemap` node first, or set `colorspace`: `rec2100-pq` keeps the HDR, and `srgb` accepts this."
        )
