"""The keys of the `write` node."""

import re
from typing import Annotated, Any, Literal, cast

from pydantic import Field, PlainValidator

from crossframe import Params
from crossframe.media import Address

from ._place import Output


def _bitrate(value: Any) -> int:
    match = re.fullmatch(r"(\d{1,10}(?:\.\d{1,6})?) ?([km]?)(?:b|bit|bps|b/s|bit/s)?", str(value).strip().lower())
    bits = round(float(match[1]) * {"": 1, "k": 1e3, "m": 1e6}[match[2]]) if match else 0
    if not 10_000 <= bits <= 2_000_000_000:
        raise ValueError("expected bits a second from 10k to 2000M, such as 4M or 2500k")
    return bits


class WriteParams(Params):
    path: Output
    """A video, a sound, an image, a sequence (f_%04d.png, f_####.npy), .jsonl for arrays and meta, or - for Y4M.
    Or a stream: rtsp://, rtmp://, udp://, the https:// address of a WHIP server, or an .m3u8 playlist for HLS."""
    codec: str | None = None
    """h264, hevc, vp9, av1, prores or ffv1. The extension chooses: .mp4 h264, .webm vp9, .mov prores, .mkv ffv1.
    HDR gets hevc in .mp4 and av1 in .webm."""
    quality: int | None = Field(None, ge=1, le=100)
    """From 1 (smallest) to 100 (best). Video has 70 and JPEG 95; WebP is lossless without it."""
    bitrate: Annotated[int, PlainValidator(_bitrate, int | str)] | None = None
    """In place of `quality`: a video's bits a second, such as 4M or 2500k. A live one keeps to it in every second."""
    pixel_format: str | None = None
    """What a video stores, by FFmpeg's name, such as yuv420p10le."""
    alpha: bool | None = None
    """true insists that the file keeps alpha, and false drops alpha without a warning."""
    options: dict[str, str | int | float | bool] = Field(default_factory=dict)
    """The encoder's own options, such as {preset: slow, crf: 16}; for images, OpenImageIO's attributes."""
    audio: bool = True
    """Whether a video takes its source's sound."""
    audio_from: str | list[str] | None = Field(None, json_schema_extra={"control": "link"})
    """The node whose sound to take in place of the first input's, or a list to mix. Their pictures need not be used."""
    loudness: float | None = Field(None, ge=-70, le=-5)
    """The integrated loudness to bring the sound to, in LUFS, such as -16."""
    matrix: Literal["bt709", "bt601", "bt2020"] | None = None
    """The colour matrix of a video."""
    range: Literal["limited", "full"] | None = None
    """The range of levels of a video."""
    hardware: bool | Literal["auto"] = "auto"
    """For video, auto is NVENC if the card has it and there are no `options`, true is NVENC and false the CPU.
    JPEG is encoded on the GPU only with true, since its pixels differ a little."""
    first: int | None = Field(None, ge=0)
    """The number of frame 0 in a sequence; otherwise the source sequence's, or 0."""
    exif: bool = True
    """Whether an image takes its source photo's EXIF, which may say where the photo was taken."""

    @property
    def address(self) -> Address | None:
        return place if isinstance(place := cast(object, self.path), Address) else None

    @property
    def sound_links(self) -> dict[str, str]:
        """`audio_from` as extra inputs. Each is named after its place in the file."""
        if isinstance(self.audio_from, list):
            return {f"audio_from.{index}": name for index, name in enumerate(self.audio_from)}
        return {"audio_from": self.audio_from} if self.audio_from else {}
