"""The sound of a written file: copied where the container takes it, otherwise encoded."""

from __future__ import annotations

import contextlib
import math
from fractions import Fraction
from pathlib import Path
from time import sleep
from typing import Any

import av
import numpy as np

from ...errors import PipelineError
from ..audio import AudioReader, AudioTrack, WaitingReader
from ..files import failing_as
from ..sound.decoder import PRE_ROLL, open_audio, seek_audio
from ..sound.sound import Sound
from ..sound.stream import LIVE_BLOCK, NotYet
from .video_codecs import PROTOCOLS

_APPLE = {"aac", "mp3", "ac3", "eac3", "alac"}
_PCM = {"pcm_u8", "pcm_s16le", "pcm_s16be", "pcm_s24le", "pcm_s24be", "pcm_s32le", "pcm_f32le"}
_CONTAINERS = {
    "mp4": (_APPLE | {"opus", "flac"}, "aac"),
    "mov": (_APPLE | _PCM, "aac"),
    "webm": ({"opus", "vorbis"}, "libopus"),
    "matroska": (_APPLE | _PCM | {"opus", "vorbis", "flac", "mp2", "dts"}, "flac"),
    "hls": ({"aac"}, "aac"),
}
"""What players take in each, which is less than FFmpeg will write, and the encoder for the rest."""
_BLOCK = 4096


def holds_audio(container: str) -> bool:
    return container in _CONTAINERS or any(container == name for name, _ in PROTOCOLS.values())


def add_audio(
    output: Any, sound: Sound, start: Fraction, end: Fraction | None, live: bool
) -> AudioCopier | AudioEncoder:
    """Add a stream with the sound from `start` to `end`, which is None if the video's length is unknown."""
    takes, encoder = _CONTAINERS[output.format.name]
    codec = codec_of(sound)
    if codec in takes - _PCM and (copier := AudioCopier.if_possible(output, sound, start, end)):
        return copier
    # PCM is the same after decoding, and can then be cut at the very sample.
    return AudioEncoder(output, sound, codec if codec in takes & _PCM else encoder, start, live=live)


def codec_of(sound: Sound) -> str:
    """FFmpeg's name for the codec of an untouched track. An edit has none."""
    if not isinstance(sound, AudioTrack):
        return ""
    container, stream = open_audio(sound.path)
    with container:
        return stream.codec_context.codec.canonical_name


class AudioCopier:
    """Call `advance` with the video's time as that is written, and `finish` with its length."""

    @classmethod
    def if_possible(cls, output: Any, track: Sound, start: Fraction, end: Fraction | None) -> AudioCopier | None:
        """None unless the sound from `start` to `end` is one stretch of a file."""
        if not isinstance(track, AudioTrack):
            return None
        repeats = track.loop and track.length and (end is None or end > track.length)
        if repeats or (track.length and start >= track.length):
            return None
        end = min(filter(None, (end, track.length)), default=None)
        return cls(output, track.path, track._zero() + start, end and end - start)

    def __init__(self, output: Any, path: Path, start: Fraction, length: Fraction | None) -> None:
        container, stream = open_audio(path)
        self._output, self._path, self._container, self._tick = output, path, container, stream.time_base
        self._stream = output.add_stream_from_template(stream)
        self._shift = round(start / self._tick)
        self._end = length and round(length / self._tick)
        # An edit list hides what a decoder must hear first. Matroska has none, but knows of Opus's own delay.
        hides = output.format.name in ("mp4", "mov")
        lead = PRE_ROLL / 2 if hides else Fraction(1, 100) if stream.codec_context.name.endswith("opus") else 0
        self._earliest = -lead / self._tick
        with failing_as(PipelineError, self._path):
            seek_audio(container, stream, start)
        self._packets = container.demux(stream)
        self._next: Any = None
        self._last = -(2**63)

    def advance(self, time: Fraction) -> None:
        limit = min(time / self._tick, self._end or math.inf)
        while (packet := self._next or self._read()) is not None:
            self._next = packet if packet.pts >= limit else None
            if self._next:
                break
            if self._end and packet.duration:
                packet.duration = max(1, min(packet.duration, self._end - packet.pts))
            packet.stream = self._stream
            self._output.mux_one(packet)

    def _read(self) -> Any:
        with failing_as(PipelineError, self._path):
            for packet in self._packets:
                if packet.size and packet.pts is not None and packet.pts - self._shift >= self._earliest:
                    packet.pts = packet.dts = self._last = max(packet.pts - self._shift, self._last + 1)
                    return packet
        return None

    def finish(self, length: Fraction) -> None:
        self._end = min(self._end or math.inf, round(length / self._tick))
        self.advance(length)

    def close(self) -> None:
        self._container.close()


class AudioEncoder:
    """Puts a sound into an output through an encoder. Where the source is silent or has ended, it writes silence."""

    def __init__(
        self,
        output: Any,
        sound: Sound,
        codec: str,
        start: Fraction,
        *,
        layout: str | None = None,
        bits: int = 24,
        repeatable: bool = False,
        live: bool = False,
    ) -> None:
        """`bits` is for FLAC, and `repeatable` is `AudioReader`'s. With `live`, it stays behind what has come."""
        own, rates = sound._format(), av.Codec(codec, "w").audio_rates
        rate = own.rate if not rates or (own.rate in rates and codec != "libopus") else 48_000
        layout = layout or own.layout
        if codec in ("aac", "libopus", "libvorbis"):  # these know only the usual layouts
            usual = {3: "3.0", 4: "4.0" if codec == "aac" else "quad", 5: "5.0", 6: "5.1", 7: "6.1", 8: "7.1"}
            layout = usual.get(own.channels, layout)
        self._stream = output.add_stream(codec, rate, layout=layout, time_base=Fraction(1, rate))
        reader, self._block = (WaitingReader, LIVE_BLOCK) if live else (AudioReader, _BLOCK)
        self._output, self._reader = output, reader(sound, rate, layout, np.float64, repeatable=repeatable)
        if codec in ("aac", "libopus", "libmp3lame"):
            self._stream.bit_rate = min(96_000, 4 * rate) * self._reader.channels
        elif codec == "flac":
            self._stream.format = "s32" if bits > 16 else "s16"
        self._start, self._first, self._done = start, round(start * rate), 0

    def advance(self, time: Fraction) -> None:
        with contextlib.suppress(NotYet):
            while self._done + self._block + 1 <= time * self._reader.rate:
                self._encode(self._block)

    def finish(self, length: Fraction) -> None:
        while (rest := round((self._start + length) * self._reader.rate) - self._first - self._done) > 0:
            try:
                self._encode(rest if rest <= self._block + 1 else self._block)
            except NotYet:
                sleep(0.02)
        self._output.mux(self._stream.encode(None))

    def _encode(self, count: int) -> None:
        samples = self._reader.samples(self._first + self._done, count)
        frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), "dbl", self._reader.layout)
        frame.sample_rate, frame.pts, frame.time_base = self._reader.rate, self._done, Fraction(1, self._reader.rate)
        self._done += count
        self._output.mux(self._stream.encode(frame))

    def close(self) -> None:
        self._reader.close()
