"""The keys of the `read` node."""

from typing import Annotated, Any, Literal

from pydantic import Field, PlainValidator

from crossframe import Params, Rate

from .._position import IN_SECONDS, Position
from ._place import Input


def _laps(value: Any) -> int | bool:
    """1 is once, not true."""
    if str(value).isdecimal():
        return int(value)
    return _flag(value, "a number of times")


def _deinterlace(value: Any) -> bool | str:
    return value if value == "fields" else _flag(value, "fields")


def _flag(value: Any, other: str) -> bool:
    if str(value).lower() not in ("true", "yes", "on", "false", "no", "off"):
        raise ValueError(f"expected true, false or {other}")
    return str(value).lower() in ("true", "yes", "on")


class ReadParams(Params):
    path: Input
    """A video, a sound, an image, an SVG, a sequence (f_%04d.png, f_####.png, *.png or a folder), or - for Y4M.
    Or an address: rtsp://, rtmp://, udp://, http://, a camera (/dev/video0), a screen (x11://:0) or alsa://default."""
    start: Position | None = None
    """Where in the source to begin: seconds (2.5 or 1:02.5) or frames (48f)."""
    duration: Position | None = None
    """How much of the source to take, in seconds or frames."""
    loop: Annotated[int | bool, PlainValidator(_laps, int | bool)] = False
    """true repeats for as long as the pipeline runs; a number plays that many times."""
    fps: Rate | None = None
    """A sequence's rate. For a video, a new rate for the same frames, which leaves the sound behind.
    For a camera or a screen, the rate to capture at. A stream keeps its own."""
    fit: Literal["contain", "cover", "stretch"] | None = None
    """How pictures of another size are brought to the node's `size`, or without one to the first picture's size."""
    layer: str | None = None
    """A layer or channel of an EXR file."""
    matrix: Literal["bt709", "bt601", "bt2020"] | None = None
    """A video's colour matrix, where its tag is missing or wrong."""
    range: Literal["limited", "full"] | None = None
    """A video's range of levels, where its tag is missing or wrong."""
    deinterlace: Annotated[bool | Literal["fields"], PlainValidator(_deinterlace, bool | Literal["fields"])] = False
    """For interlaced video: true gives a picture for each frame, and fields one for each field, at twice the rate."""
    field_order: Literal["tt", "bb", "progressive"] | None = None
    """Whether a video's top or bottom field comes first, where its tag is missing or wrong."""
    hardware: bool | Literal["auto"] = "auto"
    """For video, auto takes the fastest decoders, true is NVDEC and false the CPU. Common H.264, HEVC and VP9 give
    the same frames either way. JPEG is decoded on the GPU only with true, since its pixels differ a little."""
    reconnect: bool = False
    """While a live source is away, hold its last picture and keep trying. Otherwise the run ends when the source
    does."""
    timeout: Annotated[float, Field(ge=0.1, le=3600), IN_SECONDS] = 5.0
    """For how many seconds an address may be silent before its connection counts as lost."""
    options: dict[str, str | int | float | bool] = Field(default_factory=dict)
    """FFmpeg's own options for a live source, such as {input_format: mjpeg} or {rtsp_transport: udp}."""
