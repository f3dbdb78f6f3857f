"""The keys of the `write` node."""

from typing import Literal

from pydantic import Field

from crossframe import AnyPath, Params


class WriteParams(Params):
    path: AnyPath
    """A video, a sound, an image, a sequence (f_%04d.png, f_####.npy), .jsonl for arrays and meta, or - for Y4M."""
    codec: str | None = None
    """h264, hevc, vp9, av1, prores or ffv1. The extension chooses: .mp4 h264, .webm vp9, .mov prores, .mkv ffv1.
    HDR gets hevc in .mp4 and av1 in .webm."""
    quality: int | None = Field(None, ge=1, le=100)
    """From 1 (smallest) to 100 (best). Video has 70 and JPEG 95; WebP is lossless without it."""
    pixel_format: str | None = None
    """What a video stores, by FFmpeg's name, such as yuv420p10le."""
    alpha: bool | None = None
    """true insists on alpha; false drops it without a warning."""
    options: dict[str, str | int | float | bool] = Field(default_factory=dict)
    """The encoder's own options, such as {preset: slow, crf: 16}; for images, OpenImageIO's attributes."""
    audio: bool = True
    """Whether a video takes its source's sound."""
    audio_from: str | list[str] | None = None
    """The node whose sound to take in place of the first input's, or a list to mix. Their pictures need not be used."""
    loudness: float | None = Field(None, ge=-70, le=-5)
    """The integrated loudness to bring the sound to, in LUFS, such as -16."""
    matrix: Literal["bt709", "bt601", "bt2020"] | None = None
    """The colour matrix of a video."""
    range: Literal["limited", "full"] | None = None
    """The range of a video."""
    hardware: bool | Literal["auto"] = "auto"
    """For video, auto is NVENC if the card has it and there are no `options`, true is NVENC and false the CPU.
    JPEG is encoded on the GPU only with true, since its pixels differ a little."""
    first: int | None = Field(None, ge=0)
    """The number of frame 0 in a sequence; otherwise the source sequence's, or 0."""
    exif: bool = True
    """Whether an image takes its source photo's EXIF, which may say where the photo was taken."""

    @property
    def sound_links(self) -> dict[str, str]:
        """`audio_from` as extra inputs. Each is named after its place in the file."""
        if isinstance(self.audio_from, list):
            return {f"audio_from.{index}": name for index, name in enumerate(self.audio_from)}
        return {"audio_from": self.audio_from} if self.audio_from else {}
