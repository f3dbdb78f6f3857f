"""What FFmpeg's muxers are told."""

from __future__ import annotations

from pathlib import Path

from .video_codecs import Y4M

_HALF_SECOND = 500_000
_RECORDING: dict[str, dict[str, object]] = {
    "mp4": {"movflags": "+hybrid_fragmented+delay_moov", "frag_duration": _HALF_SECOND},
    "matroska": {"cluster_time_limit": _HALF_SECOND // 1000},
    "ogg": {"page_duration": _HALF_SECOND},
}
"""A fragmented MP4 needs no index, and becomes an ordinary one when it is closed."""
_ALIKE = {"mov": "mp4", "webm": "matroska", "opus": "ogg"}


def recording_options(container: str) -> dict[str, str]:
    """Put everything on disk within half a second, in a form that plays without the file's end."""
    options = {"flush_packets": 1, **_RECORDING.get(_ALIKE.get(container, container), {})}
    return {name: str(value) for name, value in options.items()}


def video_options(path: Path, container: str, live: bool) -> dict[str, str]:
    if container == "hls":
        segments = {"hls_segment_filename": f"{path.absolute().with_suffix('')}-%d.ts"}
        if not live:
            return segments | {"hls_time": "4", "hls_playlist_type": "vod"}
        # Numbers that start at the time of day replace no segment that a player of the last run may still want.
        flags = {"hls_flags": "delete_segments+independent_segments", "hls_start_number_source": "epoch"}
        return segments | flags | {"hls_time": "0.9", "hls_list_size": "6"}
    options = {"strict": "unofficial"} if container == Y4M else {}  # for more than 8 bits
    if container in ("mp4", "mov"):
        # The edit list is counted in this unit, and the default of a millisecond would shift the sound.
        options = {"movflags": "+faststart", "movie_timescale": "90000"}
    return options | (recording_options(container) if live else {})
