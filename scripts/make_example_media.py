"""Make the three clips and the song in examples/edits/media, from other examples and from arithmetic."""

from pathlib import Path

import av
import numpy as np

import crossframe

EXAMPLES = Path(__file__).parents[1] / "examples"
MEDIA = EXAMPLES / "edits/media"
RATE, BEAT, BEATS = 48_000, 0.5, 16
CHORDS = [(57, 60, 64), (53, 57, 60), (48, 55, 64), (55, 59, 62)]
"""In MIDI's numbers: A minor, F, C and G."""


def make_clip(name: str, example: str, frames: range, **keys: object) -> None:
    out = {"out.path": str(MEDIA / f"{name}.mp4"), "out.options": {"crf": 30, "preset": "veryslow"}, "out.alpha": False}
    with crossframe.open_pipeline(EXAMPLES / example, set={**out, **keys}) as pipeline:
        pipeline.render(frames)


def song() -> np.ndarray:
    samples, time = np.zeros((round((BEATS + 1) * BEAT * RATE), 2)), np.arange(round(BEAT * RATE)) / RATE
    hiss = np.diff(np.random.default_rng(0).uniform(-1, 1, len(time) + 1))

    def play(beat: float, wave: np.ndarray, pan: float = 0) -> None:
        edges = np.minimum(np.minimum(time, BEAT - time) / 0.003, 1)
        samples[round(beat * BEAT * RATE) :][: len(time)] += np.outer(wave * edges, [1 - pan, 1 + pan])

    def pluck(note: int, fall: float) -> np.ndarray:
        turns = 2 * np.pi * 440 * 2 ** ((note - 69) / 12) * time
        return sum(np.sin(n * turns) * np.exp(-time * fall * n) / n for n in range(1, 7))

    for beat in range(BEATS):
        chord = CHORDS[beat // 4]
        play(beat, 0.45 * np.sin(2 * np.pi * (50 * time - 2.5 * np.exp(-40 * time))) * np.exp(-11 * time))
        play(beat + 0.5, 0.1 * hiss * np.exp(-45 * time) + 0.14 * pluck(chord[0] - 12, 4))
        for step in range(4):
            play(beat + step / 4, 0.1 * pluck(chord[(beat + step) % 3] + 12 * (1 + step % 2), 7), 0.5 * (-1) ** step)
    return samples[: round(BEATS * BEAT * RATE)].astype(np.float32)


if __name__ == "__main__":
    make_clip("pool", "shaders/shadertoy.yaml", range(45, 120))
    make_clip("hills", "shaders/plain.yaml", range(75), **{"out.input": "hills"})
    make_clip("shoal", "particles/shoal.yaml", range(75))
    with av.open(MEDIA / "song.m4a", "w") as output:
        stream = output.add_stream("aac", RATE, layout="stereo", bit_rate=80_000)
        frame = av.AudioFrame.from_ndarray(song().reshape(1, -1), "flt", "stereo")
        frame.sample_rate, frame.pts = RATE, 0
        output.mux(stream.encode(frame) + stream.encode())
