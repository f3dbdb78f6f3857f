"""`Speaker`: gives the page the sound that goes with the picture, a stretch at a time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from crossframe.errors import CrossframeError
from crossframe.media import AudioReader, Sound
from crossframe.plan.graph import Graph, Port

RATE = 32_000


def sound_of(graph: Graph, ports: Sequence[Port]) -> Sound | None:
    """What an output would put with this picture: the mix of the sounds that it names, or else the picture's own."""
    for node in graph:
        if not node.outputs and node.inputs[:1] == tuple(ports[:1]):
            named = [port.type.tags.get("audio") for port in node.inputs[len(node.spec.links) :]]
            if any(named):
                return Sound.mixed([sound for sound in named if sound])
    return ports[0].type.tags.get("audio") if ports else None


class Speaker:
    """It reads in a thread of its own, so that a slow frame makes no gap."""

    def __init__(self, reply: Callable[..., None]) -> None:
        self.sound: Sound | None = None
        self._reply, self._thread = reply, ThreadPoolExecutor(1)
        self._reader: AudioReader | None = None

    def ask(self, asker: str, first: int, count: int) -> None:
        """The reply is 16-bit stereo."""
        self._thread.submit(self._read, asker, max(first, 0), min(count, RATE))

    def _read(self, asker: str, first: int, count: int) -> None:
        sound = self.sound
        try:
            if self._reader and self._reader.track is not sound:
                self._reader.close()
                self._reader = None
            if sound and not self._reader:
                self._reader = AudioReader(sound, RATE, "stereo")
            samples = self._reader.samples(first, count) if self._reader else np.zeros((count, 2))
        except CrossframeError as error:
            return self._reply(asker, {"refusal": str(error)})
        self._reply(asker, {}, (np.clip(samples, -1, 1) * 32767).round().astype("<i2").tobytes())
