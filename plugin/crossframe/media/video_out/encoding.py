"""Which encoder, pixel format and settings a video file gets, and why one cannot be had."""

from __future__ import annotations

import dataclasses
import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import av
from av.codec.context import Flags

from ...errors import suggest
from ...formats import Image
from ..color import Color, MatrixName, RangeName
from ..convert import Layout
from ..ffmpeg import as_text, logged
from ..surfaces import SURFACES, ToSurface, in_our_context, pattern_comes_through
from ..yuv import Planes, ToPlanes
from .audio_writer import holds_audio
from .video_codecs import (
    ALIASES,
    CODECS,
    CONTAINERS,
    LOW_DELAY,
    PROTOCOLS,
    Y4M,
    YUV420,
    cpu_options,
    nvenc_fault,
    nvenc_options,
    sets_rate,
)
from .video_codecs import EncodingError as EncodingError
from .video_tags import Meaning, why_not_fields

VIDEO_SUFFIXES = tuple(CONTAINERS)
_OUTPUTS = CONTAINERS | PROTOCOLS
_BITS_A_PIXEL = 0.1
"""What a stream with no rate of its own may take at most: about 6 Mbit/s at 1080p30."""
_PLANAR = {"nv12": "yuv420p", "p010le": "yuv420p10le", "p010": "yuv420p10le"}
"""NVENC's pixel formats, and what a file then stores."""
_FIELD_ORDERS = {"tt": 4, "bb": 5}
"""FFmpeg's AV_FIELD_TB and AV_FIELD_BT: the fields are woven into one frame, and the top or the bottom one is first."""


@dataclass(frozen=True)
class Encoding:
    """All that decides a video stream. Files with the same one can be joined without encoding again."""

    container: str
    codec: str
    encoder: str
    size: tuple[int, int]
    layout: Layout
    color: Color
    pixel_aspect: Fraction
    options: Mapping[str, str]
    device: int | None = None
    """The CUDA device from whose memory the encoder takes frames. Its context must be current."""
    field_order: str | None = None
    """For interlaced frames, which field is shown first: `tt` for the top one, or `bb`."""
    to_srgb: bool = False
    """The frames must be converted to plain sRGB before they are written."""
    warnings: tuple[str, ...] = ()
    """What the file cannot say of the frames, and what to do about it."""

    @property
    def pixel_format(self) -> str:
        """What the file stores. `layout` is what the encoder takes."""
        return _PLANAR.get(self.layout.name, self.layout.name)

    @property
    def hwaccel(self) -> Any:
        return None if self.device is None else in_our_context(self.device)

    @property
    def is_y4m(self) -> bool:
        return self.container == Y4M

    @property
    def has_nvenc(self) -> bool:
        """Some cards can encode this codec."""
        return CODECS[self.codec].nvenc is not None

    @property
    def could_hold_alpha(self) -> bool:
        return CODECS[self.codec].with_alpha is not None

    @property
    def holds_audio(self) -> bool:
        return holds_audio(self.container)

    def packing(self, have: Image, want: Image) -> ToPlanes | None:
        """Conversion on the GPU, for `VideoWriter.write_packed`, if the pixel format allows it."""
        layout = self.layout if self.device is None else Layout.of(self.pixel_format)
        planes = Planes(layout, self.size, self.color, interlaced=bool(self.field_order))
        if not planes.is_supported or have.size != want.size:
            return None
        return ToPlanes(planes, have, want) if self.device is None else ToSurface(planes, have, want, self.device)

    def configure(self, context: Any, fps: Fraction, tick: Fraction) -> None:
        """Set up PyAV's codec context."""
        os.environ.setdefault("SVT_LOG", "1")  # SVT-AV1 has no other switch for its banner
        context.width, context.height = self.size
        context.pix_fmt, context.framerate, context.time_base = self.layout.name, fps, tick
        context.bit_rate, context.thread_type, context.sample_aspect_ratio = 0, "AUTO", self.pixel_aspect
        self.tag(context)
        if self.field_order:
            context.field_order = _FIELD_ORDERS[self.field_order]
            context.flags |= Flags.interlaced_dct | Flags.interlaced_me
        siting = {"chroma_sample_location": self.color.siting} if self.layout.step != (1, 1) else {}
        context.options = siting | dict(self.options)

    def tag(self, target: Any) -> None:
        """Put the colour tags on a codec context or a frame."""
        target.colorspace, target.color_range = self.color.matrix, 2 if self.color.full_range else 1
        target.color_primaries, target.color_trc = self.color.primaries, self.color.transfer

    def _encoder(self, fps: Fraction = Fraction(30)) -> Any:
        context = av.CodecContext.create(self.encoder, "w", self.hwaccel)
        self.configure(context, fps, 1 / fps)
        return context

    def check(self, fps: Fraction = Fraction(30)) -> str:
        """Open the encoder, to hear now what it would say at the first frame.

        Gives the encoder's name and a digest of its headers and tags, which all parts of a video must share.
        """
        context = self._encoder(fps)
        context.flags |= Flags.global_header
        with logged() as log:
            try:
                context.open()
            except av.FFmpegError as error:
                said = "; ".join(text.strip() for _, _, text in log[:2]) or error.strerror
                if fault := nvenc_fault(" ".join(text for _, _, text in log)):
                    raise fault from None
                cause = "{} cannot take {}x{} {} with these settings".format(
                    self.encoder, *self.size, self.pixel_format
                )
                raise EncodingError("options", f"{cause}: {said}") from None
        for name in context.options:
            known = context.supported_options
            names = [option.name for option in (*known.private, *known.generic)]
            fix = suggest(name, names).partition("Known")[0] + f"`ffmpeg -h encoder={self.encoder}` lists them."
            raise EncodingError("options", f"{self.encoder} has no option '{name}'", fix)
        facts = context.extradata, self.pixel_format, self.color, self.field_order
        return f"{self.encoder} (headers {hashlib.sha256(repr(facts).encode()).hexdigest()[:8]})"

    def in_real_time(self, fps: Fraction, own: Mapping[str, Any], is_capped: bool) -> Encoding:
        """With low delay, and a `b` kept within each second. The user's `own` options come first."""
        options = {"thread_type": "slice", **LOW_DELAY.get(self.encoder, {})}  # a thread for each frame holds it back
        if self.container == "whip":  # the profile that every browser takes
            options["profile"] = "baseline"
        cap = (
            max(round(_BITS_A_PIXEL * self.size[0] * self.size[1] * fps), 1_000_000)
            if is_capped and not sets_rate(own)
            else None
        )
        if (most := own.get("b", cap)) and self.encoder != "libsvtav1":
            options |= {"maxrate": most, "bufsize": most}
        elif most:
            options["svtav1-params"] += ":rc=2"
        kept = {name: value for name, value in as_text(options).items() if name not in own}
        return dataclasses.replace(self, options={**self.options, **kept})

    def on_nvenc(self, device: int, quality: int | None, options: Mapping[str, Any]) -> Encoding:
        """This encoding, moved to NVENC. Raises `EncodingError`, with the reason, unless the card really opens it.

        Call it with the device's context current.
        """
        nvenc = CODECS[self.codec].nvenc
        if not nvenc or self.layout.name not in YUV420:
            raise EncodingError("codec", f"NVENC does not encode {self.codec} as {self.layout.name}")
        if self.field_order:
            raise EncodingError("codec", "only the CPU encodes interlaced frames")
        layout = Layout.of("p010le") if self.layout.bits > 8 else self.layout
        settings = nvenc_options(self.codec, device, quality, options)
        result = dataclasses.replace(self, encoder=nvenc, layout=layout, options=settings)
        result.check()
        direct = dataclasses.replace(result, layout=Layout.of(SURFACES[self.layout.name]), device=device)
        image = Image(*self.size, self.layout.format)
        works = pattern_comes_through(direct.packing(image, image), direct._encoder, self.codec)
        return direct if works else result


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
    """Defaults keep a source's depth and alpha where the codec can, and are otherwise what plays everywhere.

    Linear frames, and `srgb` ones whose primaries or curve the file cannot tag, are to be converted: see
    `Encoding.to_srgb`. With `as_given` they are tagged as they are.
    """
    container = _OUTPUTS[suffix][0]
    meaning = Meaning.of(image, container, as_given)
    pixel_format = _PLANAR.get(pixel_format or "", pixel_format)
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
