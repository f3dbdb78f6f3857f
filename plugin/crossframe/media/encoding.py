"""Which encoder, pixel format and settings a video file gets, and why one cannot be had."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import av

from ..errors import PipelineError, suggest
from ..formats import Image
from .audio_writer import holds_audio
from .color import BT709, BT2020, MATRICES, RGB, UNSPECIFIED, Color, MatrixName, RangeName, untagged_matrix
from .convert import Layout
from .ffmpeg import logged
from .surfaces import SURFACES, ToSurface, in_our_context, pattern_comes_through
from .yuv import Planes, ToPlanes

DEFAULT_QUALITY = 70
Y4M = "yuv4mpegpipe"


@dataclass(frozen=True)
class Codec:
    encoder: str
    formats: tuple[str, str]
    """The pixel format for 8-bit frames, and for deeper ones."""
    with_alpha: tuple[str, str] | None = None
    quality: Callable[[int], dict[str, Any]] | None = None
    """The encoder's options for a quality from 1 to 100."""
    options: Mapping[str, Any] = field(default_factory=dict)
    nvenc: str | None = None


def _crf(worst: int, slope: float) -> Callable[[int], dict[str, Any]]:
    return lambda quality: {"crf": round(worst - slope * quality)}


_420 = ("yuv420p", "yuv420p10le")
CODECS = {
    "h264": Codec("libx264", _420, quality=_crf(46, 0.4), nvenc="h264_nvenc"),
    "hevc": Codec("libx265", _420, quality=_crf(48, 0.4), nvenc="hevc_nvenc"),
    "vp9": Codec("libvpx-vp9", _420, ("yuva420p",) * 2, _crf(63, 0.55), {"row-mt": 1, "cpu-used": 4}),
    "av1": Codec("libsvtav1", _420, quality=_crf(63, 0.5), nvenc="av1_nvenc"),
    "prores": Codec(
        "prores_ks",
        ("yuv422p10le",) * 2,
        ("yuva444p10le",) * 2,
        lambda quality: {"profile": sum(quality >= step for step in (25, 50, 70))},
        {"vendor": "apl0"},
    ),
    "ffv1": Codec("ffv1", ("bgr0", "gbrp16le"), ("bgra", "gbrap16le")),
    # With its flags on, the encoder crops some frames with transparency too tightly.
    "gif": Codec("gif", ("pal8",) * 2, ("pal8",) * 2, options={"gifflags": 0}),
    "raw": Codec("wrapped_avframe", _420),
}
_ALIASES = {"h265": "hevc", "x264": "h264", "x265": "hevc", "avc": "h264"} | {
    encoder: name for name, codec in CODECS.items() for encoder in (codec.encoder, codec.nvenc) if encoder
}
_MP4 = "mp4", ("h264", "hevc", "av1", "vp9")
CONTAINERS = {
    ".mp4": _MP4,
    ".m4v": _MP4,
    ".mov": ("mov", ("prores", "h264", "hevc")),
    ".mkv": ("matroska", ("ffv1", "h264", "hevc", "vp9", "av1", "prores")),
    ".webm": ("webm", ("vp9", "av1")),
    ".gif": ("gif", ("gif",)),
    ".y4m": (Y4M, ("raw",)),
}
"""FFmpeg's name for each, and its codecs, with the default first."""
VIDEO_SUFFIXES = tuple(CONTAINERS)


class EncodingError(PipelineError):
    """`key` is the argument of `choose_encoding` that is at fault."""

    def __init__(self, key: str, cause: str, fix: str | None = None) -> None:
        super().__init__(cause, fix=fix)
        self.key = key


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
        layout = self.layout if self.device is None else Layout.of(_420[self.layout.bits > 8])
        planes = Planes(layout, self.size, self.color)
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

    def check(self, fps: Fraction = Fraction(30)) -> None:
        """Open the encoder, to hear now what it would say at the first frame."""
        context = self._encoder(fps)
        with logged() as log:
            try:
                context.open()
            except av.FFmpegError as error:
                said = "; ".join(text.strip() for _, _, text in log[:2]) or error.strerror
                cause = "{} cannot take {}x{} {} with these settings".format(self.encoder, *self.size, self.layout.name)
                raise EncodingError("options", f"{cause}: {said}") from None
        for name in context.options:
            known = context.supported_options
            names = [option.name for option in (*known.private, *known.generic)]
            fix = suggest(name, names).partition("Known")[0] + f"`ffmpeg -h encoder={self.encoder}` lists them."
            raise EncodingError("options", f"{self.encoder} has no option '{name}'", fix)

    def on_nvenc(self, device: int, quality: int | None, options: Mapping[str, Any]) -> Encoding:
        """This encoding, moved to NVENC. Raises `EncodingError`, with the reason, unless the card really opens it.

        Call it with the device's context current.
        """
        codec = CODECS[self.codec]
        if not codec.nvenc or not codec.quality or self.layout.name not in _420:
            raise EncodingError("codec", f"NVENC does not encode {self.codec} as {self.layout.name}")
        level = codec.quality(quality or DEFAULT_QUALITY)["crf"] + 1
        settings = {"gpu": device, "preset": "p5", "rc": "vbr", "cq": level, **options}
        layout = Layout.of("p010le") if self.layout.bits > 8 else self.layout
        result = dataclasses.replace(self, encoder=codec.nvenc, layout=layout, options=_as_text(settings))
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
) -> Encoding:
    """Defaults keep a source's depth and alpha where the codec can, and are otherwise what plays everywhere."""
    source: Color = image.tags.get("color", Color()) if image.colorspace in ("srgb", "linear") else Color()
    container, choices = CONTAINERS[suffix]
    default = "hevc" if source.is_hdr and choices[0] == "h264" else choices[0]
    name = _ALIASES.get(typed := (codec or default).lower().replace(".", ""), typed)
    if name not in CODECS:
        raise EncodingError("codec", f"unknown codec '{codec}'", suggest(name, choices, f"codecs for {suffix}"))
    if name not in choices:
        homes = " or ".join(other for other, (_, codecs) in CONTAINERS.items() if name in codecs)
        raise EncodingError("codec", f"{suffix} cannot hold {name}", f"Write {homes}, or use {' or '.join(choices)}.")
    if quality and not CODECS[name].quality:
        raise EncodingError("quality", f"{name} has no `quality`", "Remove it, or choose another `codec`.")
    layout = _layout(name, image, source, pixel_format, alpha)
    if name in ("h264", "hevc", "av1") and (image.width % layout.step[0] or image.height % layout.step[1]):
        even = f"{max(image.width // 2 * 2, 2)}x{max(image.height // 2 * 2, 2)}"
        full = "" if name == "av1" else " or `pixel_format: yuv444p`"
        cause = (
            f"{name} in {layout.name} needs an even width and height, but the frames are {image.width}x{image.height}"
        )
        raise EncodingError("path", cause, f"Set `size: {even}`{full} on this node, or write .webm, .mov or .mkv.")
    color = _color(image, source, layout, container, matrix, range)
    settings = _options(name, layout, color, quality, options)
    aspect = Fraction(image.tags.get("pixel_aspect", 1))
    return Encoding(container, name, CODECS[name].encoder, image.size, layout, color, aspect, settings)


def _layout(name: str, image: Image, source: Color, asked: str | None, alpha: bool | None) -> Layout:
    codec = CODECS[name]
    if asked:
        formats = av.Codec(codec.encoder, "w").video_formats
        known = [format.name for format in formats] if formats and name != "gif" else ["pal8"]
        if name == "raw":
            known = [f"yuv{step}p{bits}" for step in (420, 422, 444) for bits in ("", "10le", "12le", "16le")]
            known += ["gray", "gray16le"]
        known = [format for format in known if not format.startswith("yuvj") and "f" not in format]
        if asked not in known and (asked := asked + "le") not in known:
            raise EncodingError("pixel_format", f"{name} cannot store {asked[:-2]}", suggest(asked, known, "formats"))
    else:
        # Floats are a working precision; only a deep source says that the depth is in the picture.
        bits = 8 * image.format.dtype.itemsize
        deep = bits > 8 and (not image.format.is_float or source.bits > 8 or name == "ffv1")
        keep = alpha or (alpha is None and (name == "ffv1" or image.tags.get("alpha", True)))
        asked = (codec.with_alpha if codec.with_alpha and keep and image.format.channels == 4 else codec.formats)[deep]
        if name == "ffv1" and image.format.channels == 1:
            asked = ("gray", "gray16le")[deep]
    layout = Layout.of(asked)
    if alpha and not layout.alpha and image.format.channels == 4:
        fix = "Write .webm (vp9), .mov (prores), .mkv (ffv1) or a PNG sequence."
        raise EncodingError("alpha", f"{name} in {layout.name} has no alpha", fix)
    return layout


def _color(
    image: Image, source: Color, layout: Layout, container: str, matrix: MatrixName | None, range: RangeName | None
) -> Color:
    # Y4M has no tag for the matrix, so it gets the one that its reader will assume.
    usual = untagged_matrix(*image.size) if container == Y4M else BT709
    code = MATRICES[matrix] if matrix else BT2020 if BT2020 in (source.matrix, source.primaries) else usual
    return dataclasses.replace(
        source,
        matrix=code if layout.is_yuv else UNSPECIFIED if layout.is_grey else RGB,
        full_range=range == "full" or not layout.is_yuv,
        primaries=BT709 if source.primaries == UNSPECIFIED else source.primaries,
        transfer=BT709 if source.transfer == UNSPECIFIED else source.transfer,
        bits=layout.bits,
        siting="left",
    )


def _options(name: str, layout: Layout, color: Color, quality: int | None, own: Mapping[str, Any]) -> dict[str, str]:
    for option, key in {"colorspace": "matrix", "color_range": "range", "pixel_format": "pixel_format"}.items():
        if option in own:
            raise EncodingError("options", f"the option '{option}' would not convert the pixels", f"Use `{key}:`.")
    codec = CODECS[name]
    options = dict(codec.options)
    if codec.quality and not own.keys() & {"b", "qp", "lossless"}:
        options |= codec.quality(quality or DEFAULT_QUALITY)
    if name == "prores" and layout.step == (1, 1):
        options["profile"] = 4
    options |= own
    if name == "hevc":
        settings = ["log-level=none", "info=0"]  # or the headers would differ with the machine's cores
        if color.is_hdr and color.mastering:
            points = [round(value * 50_000) for value in color.mastering[:8]]
            low, high = (round(value * 10_000) for value in color.mastering[8:])
            settings.append(
                "master-display=G({2},{3})B({4},{5})R({0},{1})WP({6},{7})L({8},{9})".format(*points, high, low)
            )
        if color.is_hdr and color.light:
            settings.append("max-cll={},{}".format(*color.light))
        options["x265-params"] = ":".join(filter(None, [*settings, str(own.get("x265-params", ""))]))
    return _as_text(options)


def _as_text(options: Mapping[str, Any]) -> dict[str, str]:
    return {name: str(int(value) if isinstance(value, bool) else value) for name, value in options.items()}
