"""The codecs and containers that can be written, and each encoder's options."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ...errors import PipelineError
from ..convert import Layout
from ..ffmpeg import as_text

DEFAULT_QUALITY = 70
Y4M = "yuv4mpegpipe"
YUV420 = ("yuv420p", "yuv420p10le")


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
    has_fields: bool = False
    """Its frames can be marked as interlaced."""


def _crf(worst: int, slope: float) -> Callable[[int], dict[str, Any]]:
    return lambda quality: {"crf": round(worst - slope * quality)}


CODECS = {
    "h264": Codec("libx264", YUV420, quality=_crf(46, 0.4), nvenc="h264_nvenc", has_fields=True),
    "hevc": Codec("libx265", YUV420, quality=_crf(48, 0.4), nvenc="hevc_nvenc"),
    "vp9": Codec("libvpx-vp9", YUV420, ("yuva420p",) * 2, _crf(63, 0.55), {"row-mt": 1, "cpu-used": 4}),
    "av1": Codec("libsvtav1", YUV420, quality=_crf(63, 0.5), nvenc="av1_nvenc"),
    "prores": Codec(
        "prores_ks",
        ("yuv422p10le",) * 2,
        ("yuva444p10le",) * 2,
        lambda quality: {"profile": sum(quality >= step for step in (25, 50, 70))},
        {"vendor": "apl0"},
        has_fields=True,
    ),
    "ffv1": Codec("ffv1", ("bgr0", "gbrp16le"), ("bgra", "gbrap16le"), has_fields=True),
    # With its flags on, the encoder crops some frames with transparency too tightly.
    "gif": Codec("gif", ("pal8",) * 2, ("pal8",) * 2, options={"gifflags": 0}),
    "raw": Codec("wrapped_avframe", YUV420, has_fields=True),
}
ALIASES = {"h265": "hevc", "x264": "h264", "x265": "hevc", "avc": "h264"} | {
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
    ".m3u8": ("hls", ("h264", "hevc")),
}
"""FFmpeg's name for each, and its codecs, with the default first."""
PROTOCOLS = {
    "RTSP": ("rtsp", ("h264", "hevc")),
    "RTMP": ("flv", ("h264", "hevc")),
    "UDP": ("mpegts", ("h264", "hevc")),
    "WHIP": ("whip", ("h264",)),
}
"""Likewise, for what is sent."""
_NVENC_AT_ONCE = {"preset": "p3", "tune": "ll", "zerolatency": 1, "delay": 0, "bf": 0, "forced-idr": 1}
LOW_DELAY: Mapping[str, Mapping[str, Any]] = {
    "libx264": {"preset": "veryfast", "tune": "zerolatency", "forced-idr": 1},
    "libx265": {"preset": "ultrafast", "tune": "zerolatency", "forced-idr": 1},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": 8, "lag-in-frames": 0},
    "libsvtav1": {"preset": 11, "svtav1-params": "pred-struct=1"},
    **dict.fromkeys(("h264_nvenc", "hevc_nvenc", "av1_nvenc"), _NVENC_AT_ONCE),
}
"""For each encoder, what has it keep real time and give each frame back at once."""

_OWN_KEYS = {"colorspace": "matrix", "color_range": "range", "pixel_format": "pixel_format"}
_SETS_RATE = re.compile(
    r"""(^|:)( (crf|qp|cq)=            # a quality or a quantiser
             | (b|bitrate|tbr|cbr|lossless)=(?!(0|false)(:|$))
             | rc=(?!(vbr|0)(:|$))     # these two modes take a quality
             | (tune|preset)=lossless )""",
    re.VERBOSE,
)
_NVENC_FAULTS = {
    "required nvenc API version": (
        "it needs NVIDIA's driver 570 or newer",
        "Update the driver, or set `hardware: false`.",
    ),
    "Cannot load": (
        "it needs NVIDIA's driver 570 or newer with its encoding library, which is missing"
        " (a container needs `video` in NVIDIA_DRIVER_CAPABILITIES)",
        None,
    ),
    "OpenEncodeSessionEx failed: unsupported device": ("this card has none", None),
    "OpenEncodeSessionEx failed": ("the card has no session to spare", None),
}
"""Words of FFmpeg's log, with what they mean. One with a fix is worth a warning even if NVENC was not asked for."""


class EncodingError(PipelineError):
    """A video cannot be encoded as asked. `key` names the setting that is at fault, such as `codec`."""

    def __init__(self, key: str, cause: str, fix: str | None = None) -> None:
        super().__init__(cause, fix=fix)
        self.key = key


def mentions(options: Mapping[str, Any], pattern: str | re.Pattern[str]) -> bool:
    """Search the options as `name=value:...`, with lists such as `x264-params` spread out among them."""
    items = as_text(options).items()
    return bool(
        re.search(pattern, ":".join(it if key.endswith(("params", "opts")) else f"{key}={it}" for key, it in items))
    )


def sets_rate(options: Mapping[str, Any]) -> bool:
    """Whether the user's options choose the bit rate or the quality. Ours would then override them."""
    return mentions(options, _SETS_RATE)


def cpu_options(
    name: str,
    size: tuple[int, int],
    layout: Layout,
    field_order: str | None,
    quality: int | None,
    own: Mapping[str, Any],
) -> dict[str, str]:
    for option in own.keys() & _OWN_KEYS:
        cause = f"the option '{option}' would not convert the pixels"
        raise EncodingError("options", cause, f"Use `{_OWN_KEYS[option]}:`.")
    codec = CODECS[name]
    options = dict(codec.options)
    if codec.quality and not sets_rate(own):
        options |= codec.quality(quality or DEFAULT_QUALITY)
    if name == "prores" and layout.step == (1, 1):
        options["profile"] = 4
    options |= own
    lists = {}
    if name == "hevc":
        lists["x265-params"] = _x265_params(*size)
    if name == "h264" and field_order == "bb":  # from the frames alone, x264 learns it too late for the first ones
        lists["x264-params"] = "bff=1"
    options |= {key: f"{ours}:{own.get(key, '')}".rstrip(":") for key, ours in lists.items()}
    return as_text(options)


def _x265_params(width: int, height: int) -> str:
    params = ["log-level=none", "info=0"]  # with `info` the headers would differ with the machine's cores
    if width <= 48:  # x265's cuTree writes past the end of so short a row, which corrupts the heap
        params.append("cutree=0")
    if width == 64 and height >= 64:  # a picture that is one block wide is encoded differently from run to run
        params.append("ctu=32")
    return ":".join(params)


def nvenc_options(name: str, device: int, quality: int | None, own: Mapping[str, Any]) -> dict[str, str]:
    """There is no `rc`: FFmpeg takes the mode from `qp` or `cbr` only while that is unset, and otherwise uses VBR."""
    scale = CODECS[name].quality
    rate = {"cq": scale(quality or DEFAULT_QUALITY)["crf"] + 1} if scale and not sets_rate(own) else {}
    return as_text({"gpu": device, "preset": "p5", **rate, **own})


def nvenc_fault(log: str) -> EncodingError | None:
    """Why NVENC did not open, if FFmpeg's log shows that the machine is at fault and not the settings."""
    return next((EncodingError("hardware", *fault) for words, fault in _NVENC_FAULTS.items() if words in log), None)
