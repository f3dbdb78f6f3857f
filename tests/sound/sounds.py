"""Sound files made with SciPy and ffmpeg, and ways to measure what comes out."""

import contextlib
import re
import struct
import subprocess

import numpy as np
from scipy.io import wavfile

import crossframe
from crossframe.media import AudioReader, AudioTrack
from media.clips import tool

RATE = 8000


def sine(frequency, seconds, amplitude=0.5, rate=RATE, phase=0.0):
    return amplitude * np.sin(2 * np.pi * frequency * np.arange(round(seconds * rate)) / rate + phase)


def hiss(seconds, channels=1, rate=RATE, seed=0):
    return np.random.default_rng(seed).uniform(-0.4, 0.4, (round(seconds * rate), channels)).astype(np.float32)


def softened(samples, start=True):
    """With the straight fades of 4 ms that a cut edge gets."""
    from_start = (np.arange(len(samples))[:, None] + 0.5) / (RATE * 0.004)
    return samples * np.minimum(from_start if start else 1, from_start[::-1]).clip(0, 1)


def wav(path, samples, rate=RATE):
    wavfile.write(path, rate, np.asarray(samples, np.float32))
    return path


def track(path, samples, rate=RATE):
    return AudioTrack.of_sound_file(wav(path, samples, rate))


def heard(sound, first=0, count=None, **keys):
    with contextlib.closing(AudioReader(sound, **keys)) as reader:
        return reader.samples(first, round(sound.duration * reader.rate) - first if count is None else count)


def convert(source, target, *options):
    tool("ffmpeg", "-i", source, *options, target)
    return target


def decoded(path):
    """A file's samples and their rate, by the ffmpeg program."""
    data = tool("ffmpeg", "-i", path, "-vn", "-c:a", "pcm_f32be", "-f", "au", "-")
    start, _, _, rate, channels = struct.unpack_from(">5I", data, 4)
    return np.frombuffer(data, ">f4", offset=start).reshape(-1, channels), rate


def lufs(path):
    """Integrated loudness, by ffmpeg's own meter."""
    tool("ffmpeg", "-version")
    command = ["ffmpeg", "-nostats", "-i", path, "-af", "ebur128", "-f", "null", "-"]
    return float(re.findall(r"I: +(-?[\d.]+) LUFS", subprocess.run(command, capture_output=True, text=True).stderr)[-1])


def lag(samples, original):
    """By how many samples, within 40, a lossy copy is late."""
    errors = {by: np.std(samples[2000 + by : 28_000 + by] - original[2000:28_000]) for by in range(-40, 41)}
    assert min(errors.values()) < 0.05
    return min(errors, key=errors.get)


def pitch(samples, rate=RATE):
    return np.abs(np.fft.rfft(samples * np.hanning(len(samples)))).argmax() * rate / len(samples)


def reading(path, **keys):
    return {"type": "read", "path": str(path), **keys}


def written(nodes, path, frames=None, settings=None, **keys):
    """Render `nodes` with a `write` node that has these keys."""
    nodes = {**nodes, "out": {"type": "write", "path": str(path), **keys}}
    with crossframe.open_pipeline({"size": "16x16", "fps": 10, **(settings or {}), "nodes": nodes}) as pipeline:
        pipeline.render(frames)
    return path
