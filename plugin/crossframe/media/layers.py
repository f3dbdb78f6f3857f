"""The layers of an EXR file: which channels of which part make a frame."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

MAIN = "rgba"
"""The name of the channels that have no prefix."""


@dataclass(frozen=True)
class Layer:
    part: int
    colour: tuple[int | None, ...]
    """The channel for grey, or those for red, green and blue, of which some may be absent."""
    alpha: int | None = None
    is_data: bool = False

    @property
    def channels(self) -> list[int]:
        return [channel for channel in (*self.colour, self.alpha) if channel is not None]


def find_layers(parts: Sequence[tuple[str, Sequence[str]]]) -> dict[str, Layer]:
    """From each part's name and channel names. The default comes first; a channel outside its layer's picture,
    such as `Z`, is a layer of its own."""
    layers: dict[str, Layer] = {}
    for part, (part_name, names) in enumerate(parts):
        groups: dict[str, dict[str, int]] = {}
        for channel, name in enumerate(names):
            prefix, _, suffix = name.rpartition(".")
            groups.setdefault(prefix or (part_name if len(parts) > 1 else "") or MAIN, {})[suffix.upper()] = channel
        for group, channels in groups.items():
            layer = layers.setdefault(group, _layer(part, channels))
            for channel in channels.values():
                if channel not in layer.channels or len(channels) == 1:
                    layers.setdefault(names[channel], Layer(part, (channel,), is_data=True))
    return dict(sorted(layers.items(), key=lambda item: (item[1].is_data, item[0] != MAIN)))


def _layer(part: int, channels: dict[str, int]) -> Layer:
    if len(channels) == 1:
        return Layer(part, tuple(channels.values()), is_data=not channels.keys() & set("RGBY"))
    alpha = channels.get("A")
    if channels.keys() & set("RGB"):
        return Layer(part, tuple(map(channels.get, "RGB")), alpha)
    if "Y" in channels and "X" not in channels:
        return Layer(part, (channels["Y"],), alpha)
    vector = [channels[name] for name in sorted(channels, key=lambda name: (name == "W", name))]
    return Layer(part, (*vector, None)[:3], vector[3] if len(vector) > 3 else None, is_data=True)
