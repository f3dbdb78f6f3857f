"""Which sound a `write` node's file gets."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from crossframe import NodeContext, suggest
from crossframe.media import Sound

from .._sounds import NO_SOUND
from ._write_params import WriteParams

if TYPE_CHECKING:
    from crossframe.media import Encoding


def named_sound(params: WriteParams, ctx: NodeContext, warn: Callable[[str], None]) -> Sound | None:
    """From `setup` on: the mix of `audio_from`, or None without that key."""
    names = list(params.sound_links.values())
    if not names:
        return None
    sources = {**ctx.timeline.sources, **ctx.timeline.other_sources}
    offered = {name: source.details["audio"] for name, source in sources.items() if "audio" in source.details}
    kinds = ctx.inputs[len(ctx.links) :]
    sounds = [kind.tags.get("audio") or offered.get(name) for name, kind in zip(names, kinds, strict=True)]
    if not any(sounds):
        listed = ", ".join(f"'{name}'" for name in names)
        cause = f"{listed} has no sound" if len(names) == 1 else f"none of {listed} has sound"
        raise ctx.error(
            cause, "audio_from", fix=suggest(names[0], offered, "sources with sound") if offered else NO_SOUND
        )
    for name in (name for name, sound in zip(names, sounds, strict=True) if not sound):
        warn(f"'{name}' has no sound, so it adds nothing to `audio_from`.")
    return Sound.mixed([sound for sound in sounds if sound])


def own_sound(ctx: NodeContext) -> Sound | None:
    """From `setup` on: the first input's sound, or else that of any source that runs."""
    others = (source.details["audio"] for source in ctx.timeline.sources.values() if "audio" in source.details)
    return ctx.inputs[0].tags.get("audio") or next(others, None)


def mastered(sound: Sound, params: WriteParams, ctx: NodeContext, warn: Callable[[str], None]) -> Sound:
    """The sound as the file is to hold it. It is the same for any range of frames."""
    length = ctx.timeline.duration
    if ctx.timeline.live:  # frames that are dropped make it last longer
        sources = (*ctx.timeline.sources.values(), *ctx.timeline.other_sources.values())
        if params.loudness is not None and any(source.live for source in sources):
            fix = "Set the `volume` of a `sound` node."
            raise ctx.error("the loudness of a live sound cannot be measured beforehand", "loudness", fix=fix)
        if params.loudness is None:
            offered = [source.details.get("audio") for source in sources]
            return (sound if sound in offered else sound.until(length)).mastered(None, None, warn)
    if params.loudness is not None and length is None and sound.duration is None:
        fix = "Set `frames:` at the top of the file."
        raise ctx.error("the sound has no end, so its loudness cannot be measured", "loudness", fix=fix)
    return sound.mastered(length, params.loudness, warn)


def video_sound(params: WriteParams, ctx: NodeContext, encoding: Encoding, warn: Callable[[str], None]) -> Sound | None:
    """From `setup` on: the mastered sound of a video, or None, with a warning for a key that then has no effect."""
    sound = named_sound(params, ctx, warn) or own_sound(ctx)
    if sound and params.audio and encoding.holds_audio:
        return mastered(sound, params, ctx, warn)
    if key := "audio_from" if params.audio_from else "loudness" if params.loudness else None:
        if not params.audio:
            warn(f"`{key}` has no effect with `audio: false`.")
        elif sound:
            kind = "Y4M" if encoding.is_y4m else params.path.name
            warn(f"{kind} holds no sound, so `{key}` has no effect. Write .mp4, .mov, .mkv or .webm.")
        else:
            warn("there is no sound, so `loudness` has no effect. Name one with `audio_from`.")
    return None
