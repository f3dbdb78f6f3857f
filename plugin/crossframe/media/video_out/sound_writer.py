"""Writing a file that holds only sound."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import Any

import av

from ...errors import NodeError
from ..files import failing_as, unwritable
from ..sound.decoder import extent
from ..sound.mastered import Mastered
from ..sound.sound import Sound
from ..sound.track import AudioTrack
from .audio_writer import AudioCopier, AudioEncoder, codec_of
from .muxer_options import recording_options

_KINDS = {
    ".wav": ("wav", "pcm_s16le"),
    ".flac": ("flac", "flac"),
    ".mp3": ("mp3", "libmp3lame"),
    ".m4a": ("mp4", "aac"),
    ".ogg": ("ogg", "libopus"),
    ".opus": ("opus", "libopus"),
}
"""The container and the encoder for each extension."""
_WAV_CODECS = ("pcm_u8", "pcm_s16le", "pcm_s24le", "pcm_s32le", "pcm_f32le", "pcm_f64le")
_MOST_CHANNELS = 8
_HELD_BACK = 1
"""Seconds that wait for `finish`, since a copied packet that passes the end must be shortened."""
_OPTIONS = {"wav": {"rf64": "auto"}, "mp4": {"movflags": "+faststart"}}


class SoundWriter:
    """Writes a `Sound`, from its time `start` on, to a file of the kind that the suffix of `path` names.

    Call `advance` as often as you like to spread the work, then `finish`, and always `close`. `warn` is told of what
    the file cannot keep. With `live`, the file is written as a recording, with nothing held back.
    """

    suffixes = tuple(_KINDS)
    """The suffixes that can be written."""

    def __init__(
        self, path: Path, sound: Sound, start: Fraction, warn: Callable[[str], None], *, live: bool = False
    ) -> None:
        container, codec = _KINDS[path.suffix.lower()]
        own, layout, options = sound._format(), None, dict(_OPTIONS.get(container, {}))
        options |= recording_options(container) if live else {}
        if container == "wav":
            codec = kept if (kept := codec_of(sound)) in _WAV_CODECS else "pcm_s24le" if own.is_deep else codec
        elif container == "mp3" and own.layout not in ("mono", "stereo"):
            layout = "stereo" if own.channels > 1 else "mono"
        elif container == "mp4":
            options["movie_timescale"] = str(own.rate)  # the unit in which the length is counted
        if layout and own.channels > 2:
            warn(f"MP3 holds two channels, so the {own.channels} are mixed down. The other formats keep them.")
            is_mastered = isinstance(getattr(sound, "recipe", None), Mastered)
            sound = sound if is_mastered else Sound.mastered(sound, None, None, warn)
        if own.channels > _MOST_CHANNELS and container not in ("wav", "mp3"):
            cause = f"the sound has {own.channels} channels, and there is room for {_MOST_CHANNELS}"
            raise unwritable(path, cause, "Write .wav.")
        self._path, self._start, self._held_back = path, start, 0 if live else _HELD_BACK
        bits = 24 if own.is_deep else 16
        self._audio: AudioCopier | AudioEncoder | None = None
        with failing_as(NodeError, path):
            self._output: Any = av.open(f"file:{path}", "w", container, container_options=options)
        try:
            with failing_as(NodeError, path):
                if container == "mp4" and codec_of(sound) in ("aac", "alac") and _is_all_there(sound):
                    self._audio = AudioCopier.if_possible(self._output, sound, start, None)
                self._audio = self._audio or AudioEncoder(
                    self._output, sound, codec, start, layout=layout, bits=bits, repeatable=True, live=live
                )
                self._output.start_encoding()
        except BaseException:
            self.close()
            raise

    def advance(self, time: Fraction) -> None:
        """Write the sound up to about this time. Unless the writer is `live`, the last second waits for `finish`."""
        assert self._audio
        with failing_as(NodeError, self._path):
            self._audio.advance(time - self._start - self._held_back)

    def finish(self, end: Fraction) -> None:
        """Write the sound up to exactly the time `end`, and complete the file."""
        assert self._audio
        with failing_as(NodeError, self._path):
            self._audio.finish(end - self._start)
            self._output.close()

    def close(self) -> None:
        """Release the encoder and the file, after `finish` or in its place."""
        if self._audio:
            self._audio.close()
        with contextlib.suppress(av.FFmpegError, OSError):
            self._output.close()


def _is_all_there(track: Sound) -> bool:
    """Whether a file has sound for the whole of a track. A video's may be shorter, and a copy cannot be padded."""
    if not isinstance(track, AudioTrack) or track.duration is None:
        return False
    start, length = extent(track.path)
    return start <= track._zero() and track._zero() + track.duration <= start + length
