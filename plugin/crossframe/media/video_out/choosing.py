"""Which codec, pixel format and colour tags a video gets, and why what was asked for cannot be had."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import av

from ...errors import suggest
from ...formats import Image
from ..color import Color, MatrixName, RangeName
from ..convert import Layout
from .encoding import PLANAR, Encoding
from .video_codecs import ALIASES, CODECS, CONTAINERS, PROTOCOLS, YUV420, EncodingError, cpu_options, sets_rate
from .video_tags import Meaning, why_not_fields

VIDEO_SUFFIXES = tuple(CONTAINERS)
"""The suffixes of the video files that can be written, such as `.mp4`."""
_OUTPUTS = CONTAINERS | PROTOCOLS


def choose_encoding(
    suffix: str,
    image: Image,
    *,
    codec: str | None = None,
    quality: int | None = None,
    pixel_format: str | None = None,
    alpha: bool | None = None,
    matrix: MatrixName | None = None,
    range: RangeName | None = None,
    options: Mapping[str, Any] = {},
    as_given: bool = False,
) -> Encoding:
    """Choose the `Encoding` for frames like `image` in a file with this suffix. The options are the `write` node's.

    The defaults keep a source's depth and alpha where the codec can, and are otherwise what plays everywhere. Raises
    `EncodingError` for what cannot be had.

    Linear frames, and `srgb` frames whose primaries or curve the file cannot tag, must be converted before they are
    written: see `Encoding.to_srgb`. With `as_given` they are tagged as they are.
    """
    container = _OUTPUTS[suffix][0]
    meaning = Meaning.of(image, container, as_given)
    pixel_format = PLANAR.get(pixel_format or "", pixel_format)
    needs_alpha = alpha or (alpha is None and image.tags.get("alpha", False))
    name = _codec(suffix, codec or _default_codec(suffix, meaning.is_hdr, pixel_format, needs_alpha))
    if quality and not CODECS[name].quality:
        raise EncodingError("quality", f"{name} has no `quality`", "Remove it, or choose another `codec`.")
    if name == "h264" and (suffix in PROTOCOLS or container == "hls"):  # browsers and services take no other
        pixel_format = pixel_format or YUV420[0]
    layout = _layout(name, image, meaning.is_hdr, pixel_format, alpha)
    if name in ("h264", "hevc", "av1") and (image.width % layout.step[0] or image.height % layout.step[1]):
        even = f"{max(image.width // 2 * 2, 2)}x{max(image.height // 2 * 2, 2)}"
        full = "" if name == "av1" else " or `pixel_format: yuv444p`"
        cause = (
            f"{name} in {layout.name} needs an even width and height, but the frames are {image.width}x{image.height}"
        )
        other = "use vp9, prores or ffv1, as .webm, .mov and .mkv do"
        raise EncodingError("path", cause, f"Set `size: {even}`{full} on this node, or {other}.")

    aspect = Fraction(image.tags.get("pixel_aspect", 1))
    order, warnings = image.tags.get("field_order"), [meaning.warning] if meaning.warning else []
    if order and (reason := why_not_fields(image, name, layout, options)):
        fix = "Set `deinterlace: true` on the `read` node."
        warnings.append(f"the frames are interlaced, but {reason}, so players will show combs. {fix}")
        order = None
    if aspect != 1 and name == "gif":
        fix = "Set `fit: contain` on the `read` node to make them so."
        warnings.append(f"the pixels are {aspect} times as wide as high, but viewers show a GIF's as square. {fix}")
    if quality and sets_rate(options):
        warnings.append("`quality` has no effect, because `options` set the rate or the quality. Remove one.")
    color = meaning.color(layout, container, image.size, matrix, range, options)
    settings = cpu_options(name, image.size, layout, order, quality, options)
    encoding = Encoding(container, name, CODECS[name].encoder, image.size, layout, color, aspect, settings)
    return dataclasses.replace(encoding, field_order=order, to_srgb=meaning.to_srgb, warnings=tuple(warnings))


def _default_codec(suffix: str, is_hdr: bool, pixel_format: str | None, needs_alpha: bool) -> str:
    usual = _OUTPUTS[suffix][1][0]
    if usual == "h264" and is_hdr and "hevc" in _OUTPUTS[suffix][1]:
        return "hevc"
    wants_ten_bits = pixel_format.startswith("yuv420p10") if pixel_format else is_hdr and not needs_alpha
    return "av1" if usual == "vp9" and wants_ten_bits and YUV420[1] not in _pixel_formats("vp9") else usual


def _codec(suffix: str, asked: str) -> str:
    choices = _OUTPUTS[suffix][1]
    name = ALIASES.get(typed := asked.lower().replace(".", ""), typed)
    if name not in CODECS:
        raise EncodingError("codec", f"unknown codec '{asked}'", suggest(name, choices, f"codecs for {suffix}"))
    if name not in choices:
        homes = " or ".join(other for other, (_, codecs) in CONTAINERS.items() if name in codecs)
        raise EncodingError("codec", f"{suffix} cannot hold {name}", f"Write {homes}, or use {' or '.join(choices)}.")
    return name


def _pixel_formats(name: str) -> list[str]:
    """What this build of the encoder stores. The libvpx in PyAV's wheels has 8 bits only."""
    if name == "raw":
        planar = [f"yuv{step}p{bits}" for step in (420, 422, 444) for bits in ("", "10le", "12le", "16le")]
        return [*planar, "gray", "gray16le"]
    formats = av.Codec(CODECS[name].encoder, "w").video_formats
    known = [format.name for format in formats] if formats and name != "gif" else ["pal8"]
    return [format for format in known if not format.startswith("yuvj") and "f" not in format]


def _layout(name: str, image: Image, is_hdr: bool, asked: str | None, alpha: bool | None) -> Layout:
    codec, known = CODECS[name], _pixel_formats(name)
    if not asked:
        # Floats are a working precision; only HDR or a deep source says that the depth is in the picture.
        in_picture = not image.format.is_float or is_hdr or image.tags.get("color", Color()).bits > 8
        deep = image.format.dtype.itemsize > 1 and (in_picture or name == "ffv1")
        keep = alpha or (alpha is None and (name == "ffv1" or image.tags.get("alpha", True)))
        formats = codec.with_alpha if codec.with_alpha and keep and image.format.channels == 4 else codec.formats
        formats = ("gray", "gray16le") if name == "ffv1" and image.format.channels == 1 else formats
        asked = formats[deep and formats[1] in known]
    elif asked not in known and (asked := asked + "le") not in known:
        fix = "Use `codec: av1`." if name == "vp9" and YUV420[1] in asked else suggest(asked, known, "formats")
        raise EncodingError("pixel_format", f"{name} cannot store {asked[:-2]}", fix)
    layout = Layout.of(asked)
    if alpha and not layout.alpha and image.format.channels == 4:
        fix = "Write .webm (vp9), .mov (prores), .mkv (ffv1) or a PNG sequence."
        raise EncodingError("alpha", f"{name} in {layout.name} has no alpha", fix)
    return layout
