"""`Encoding`: the settings of a video stream, and how an encoder is set up and tried with them."""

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
from ..color import Color
from ..convert import Layout
from ..ffmpeg import as_text, logged
from ..surfaces import SURFACES, ToSurface, in_our_context, pattern_comes_through
from ..yuv import Planes, ToPlanes
from .audio_writer import holds_audio
from .video_codecs import CODECS, LOW_DELAY, Y4M, YUV420, nvenc_fault, nvenc_options, sets_rate
from .video_codecs import EncodingError as EncodingError

_BITS_A_PIXEL = 0.1
"""What a stream with no rate of its own may take at most: about 6 Mbit/s at 1080p30."""
PLANAR = {"nv12": "yuv420p", "p010le": "yuv420p10le", "p010": "yuv420p10le"}
"""NVENC's pixel formats, and what a file then stores."""
_FIELD_ORDERS = {"tt": 4, "bb": 5}
"""FFmpeg's AV_FIELD_TB and AV_FIELD_BT: the fields are woven into one frame, and the top or the bottom one is first."""


@dataclass(frozen=True)
class Encoding:
    """All the settings of a video stream, as `choose_encoding` gives them.

    Parts that were written with the same encoding can be joined without encoding again.
    """

    container: str
    """FFmpeg's name for the container, such as `mp4` or `matroska`."""
    codec: str
    """The codec, as the `write` node names it, such as `h264`."""
    encoder: str
    """FFmpeg's name for the encoder, such as `libx264`."""
    size: tuple[int, int]
    layout: Layout
    """The pixel format that the encoder takes. Its `format` is that of the frames for `VideoWriter.write`."""
    color: Color
    pixel_aspect: Fraction
    options: Mapping[str, str]
    """The encoder's options."""
    device: int | None = None
    """The CUDA device from whose memory the encoder takes frames. Its context must be current."""
    field_order: str | None = None
    """For interlaced frames, which field is shown first: `tt` for the top one, or `bb`."""
    to_srgb: bool = False
    """True if the frames must be converted to plain sRGB before they are written."""
    warnings: tuple[str, ...] = ()
    """Messages for the user about what the file cannot record of the frames, each with what to do about it."""

    @property
    def pixel_format(self) -> str:
        """FFmpeg's name for the pixel format that the file stores."""
        return PLANAR.get(self.layout.name, self.layout.name)

    @property
    def hwaccel(self) -> Any:
        """PyAV's hardware context for `device`, or None."""
        return None if self.device is None else in_our_context(self.device)

    @property
    def is_y4m(self) -> bool:
        """Whether the output is uncompressed Y4M."""
        return self.container == Y4M

    @property
    def has_nvenc(self) -> bool:
        """Whether NVENC encodes this codec on some cards."""
        return CODECS[self.codec].nvenc is not None

    @property
    def could_hold_alpha(self) -> bool:
        """Whether the codec has a pixel format with alpha."""
        return CODECS[self.codec].with_alpha is not None

    @property
    def holds_audio(self) -> bool:
        """Whether the container can hold sound."""
        return holds_audio(self.container)

    def packing(self, have: Image, want: Image) -> ToPlanes | None:
        """A `Packing` that converts frames like `have` on the GPU, for `VideoWriter.write_packed`.

        `want` is the picture that the file is to hold. Returns None if the sizes differ or the pixel format has no such
        conversion.
        """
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
        """Try to open the encoder, and raise `EncodingError` now for what it would refuse at the first frame.

        Returns the encoder's name and a digest of its headers and tags, which all parts of a video must share.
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
        """This encoding with low delay, for a live output. The user's `own` options win over those for low delay.

        A bit rate `b` in `own` is kept to within each second. With `is_capped`, a stream that sets no rate gets a limit
        that suits its size.
        """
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
