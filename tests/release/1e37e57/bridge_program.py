"""Changes a texture and a buffer through a bridge, then runs a pipeline on the texture."""

import json

import numpy as np

import crossframe
from crossframe import gl


def show(values):
    print(json.dumps(crossframe.to_numpy(values).tolist(), separators=(",", ":")))


with crossframe.Machine() as machine, machine.current():
    texture = gl.Texture(machine.gl, crossframe.Image(4, 2))
    texture.write(np.full((2, 4, 4), (10, 20, 30, 40), np.uint8))
    buffer = gl.Buffer(machine.gl, 16, data=np.arange(4, dtype="float32").tobytes())
    with crossframe.Bridge() as bridge:
        image, numbers = bridge.texture(texture.name), bridge.buffer(buffer.name, "float32")
        with bridge.map(image, numbers) as (pixels, values):
            pixels[...] = 255 - pixels
            values *= 2
        show(texture.read()[0, 0])
        with numbers.map("read") as values:
            show(values)
    nodes = {"camera": {"type": "input"}, "back": {"type": "python", "function": lambda a: 1 - a, "input": "camera"}}
    with crossframe.open_pipeline({"nodes": nodes}, context="current") as effect:
        effect.process(camera=texture.name, into=texture.name)
    show(texture.read()[0, 0])
