"""Clips with each frame's number drawn into it, as sixteen bars."""

from fractions import Fraction

import av
import numpy as np

import crossframe
from media.clips import planes_of, yuv

NTSC = Fraction(30000, 1001)


def clip(path, count, first=0, rate=NTSC, size=(64, 16), stamps=None, gop=12, sound=None, sound_rate=48_000):
    """A `read` node. `stamps` are in milliseconds. `sound` is mono samples."""
    tick = Fraction(1, 1000) if stamps else 1 / Fraction(rate)
    with av.open(str(path), "w") as output:
        options = {"crf": "8", "g": str(gop), "sc_threshold": "0", "preset": "veryfast"}
        video = output.add_stream("libx264", rate, options=options, time_base=tick, width=size[0], height=size[1])
        audio = sound is not None and output.add_stream("pcm_f32le", sound_rate, layout="mono")
        for index, stamp in enumerate(stamps or range(count)):
            frame = yuv((0, 128, 128), size)
            planes_of(frame)[0][...] = np.repeat(16 + 219 * (first + index >> np.arange(16) & 1), size[0] // 16)
            frame.pts, frame.time_base = stamp, tick
            output.mux(video.encode(frame))
        output.mux(video.encode())
        if audio:
            frame = av.AudioFrame.from_ndarray(np.asarray(sound, np.float32)[None], "flt", "mono")
            frame.sample_rate, frame.pts, frame.time_base = sound_rate, 0, Fraction(1, sound_rate)
            output.mux(audio.encode(frame) + audio.encode())
    return {"type": "read", "path": str(path)}


def number(array):
    row = crossframe.to_numpy(array)[array.shape[0] // 2, :, 1]
    return int((row[len(row) // 32 :: len(row) // 16] > 127) @ (1 << np.arange(16)))


def numbers(nodes, name, frames=None, **settings):
    with crossframe.open_pipeline({**settings, "nodes": nodes}) as pipeline:
        return [number(frame.array) for frame in pipeline.frames(name, frames=frames)]


def retime(link, **keys):
    return {"type": "retime", "input": link, **keys}


def sequence(*links, **keys):
    return {"type": "sequence", "inputs": list(links), **keys}


def refusal(nodes, name="cut", **settings):
    try:
        with crossframe.open_pipeline({"size": "8x8", **settings, "nodes": nodes}) as pipeline:
            pipeline.start(pipeline.plan(name))
    except crossframe.CrossframeError as error:
        return str(error)
    raise AssertionError("it was not refused")
