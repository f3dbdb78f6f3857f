"""1080p H.264 through a shader, CuPy and a shader into x264, beside the encoder alone and a script with no interop."""

from __future__ import annotations

import tempfile
from pathlib import Path

import av
import numpy as np

import crossframe
from _footage import DISTINCT, add_x264, decoded, make_clip
from harness import HD, Row, Unavailable, medians, seconds

SIZE, FRAMES, PLAIN_FRAMES = HD, 1800, 30
OPTIONS = {"preset": "ultrafast", "crf": "23"}
MIRROR = "colour = texture(iChannel0, vec2(1.0 - at.x / iResolution.x, at.y / iResolution.y));"
FLIP = "colour = texture(iChannel0, vec2(at.x / iResolution.x, 1.0 - at.y / iResolution.y));"


def negative(image):
    image[..., :3] = 255 - image[..., :3]


def encode(path: Path, frames) -> None:
    with av.open(path, "w") as output:
        stream = add_x264(output, SIZE, OPTIONS)
        for index, frame in enumerate(frames):
            frame.pts, frame.time_base, frame.pict_type = index, 1 / stream.average_rate, 0
            output.mux(stream.encode(frame))
        output.mux(stream.encode())


def plain_script(clip: Path, out: Path) -> float:
    """PyAV, moderngl and CuPy, as their manuals teach them. Seconds, without start-up."""
    import cupy
    import moderngl

    gl = moderngl.create_context(standalone=True, backend="egl")
    vertex = "#version 330\nvoid main() { gl_Position = vec4(gl_VertexID % 2 * 4 - 1, gl_VertexID / 2 * 4 - 1, 0, 1); }"
    head = f"#version 330\nuniform sampler2D iChannel0; const vec2 iResolution = vec2{SIZE}; out vec4 colour;"
    passes = [
        gl.vertex_array(gl.program(vertex, f"{head} void main() {{ vec2 at = gl_FragCoord.xy; {body} }}"), [])
        for body in (MIRROR, FLIP)
    ]
    texture, target = gl.texture(SIZE, 4), gl.simple_framebuffer(SIZE)
    texture.use()
    target.use()

    def shade(index: int, pixels: np.ndarray) -> np.ndarray:
        texture.write(pixels)
        passes[index].render(vertices=3)
        return np.frombuffer(target.read(components=4), "u1").reshape(SIZE[1], SIZE[0], 4)

    def frames():
        for frame in decoded(clip, PLAIN_FRAMES):
            image = cupy.asarray(shade(0, frame.to_ndarray(format="rgba")))
            negative(image)
            result = av.VideoFrame.from_ndarray(shade(1, image.get()), "rgba")
            yield result.reformat(format="yuv420p", dst_colorspace="itu709", dst_color_range=1)

    try:
        return seconds(lambda: encode(out, frames()))
    finally:
        gl.release()


def check(clip: Path, out: Path, count: int) -> None:
    """The frame count, and some frames against the same effect in NumPy."""
    seen = 0
    for seen, (source, result) in enumerate(zip(decoded(clip, count), decoded(out), strict=True), 1):
        if seen % 97 == 1 or seen == count:
            error = 255.0 - source.to_ndarray(format="rgb24")[::-1, ::-1] - result.to_ndarray(format="rgb24")
            assert np.abs(error).mean() < 5, f"frame {seen - 1} of {out.name} is off by {np.abs(error).mean():.1f}"
    assert seen == count


def run() -> list[Row]:
    with crossframe.Machine() as machine:
        if not machine.cuda:
            raise Unavailable(machine.cuda_refusal.cause)
    with tempfile.TemporaryDirectory() as folder:
        clip, ours, alone, plain = (Path(folder, f"{name}.mp4") for name in ("clip", "ours", "alone", "plain"))
        make_clip(clip, FRAMES)
        held = list(decoded(clip, DISTINCT))
        code = "void mainImage(out vec4 colour, vec2 at) {{ {} }}".format
        nodes = {
            "clip": {"type": "read", "path": str(clip)},
            "mirror": {"type": "shader", "input": "clip", "code": code(MIRROR)},
            "negative": {"type": "python", "input": "mirror", "function": negative, "input_format": "rgba8"},
            "flip": {"type": "shader", "input": "negative", "code": code(FLIP)},
            "out": {"type": "write", "input": "flip", "path": str(ours), "options": OPTIONS},
        }
        with crossframe.open_pipeline({"nodes": nodes}) as pipeline:
            contenders = {
                "ours": lambda: pipeline.render().seconds / FRAMES,
                "encoding": lambda: seconds(lambda: encode(alone, held * (FRAMES // DISTINCT))) / FRAMES,
            }
            taken = medians(contenders, rounds=2)
        taken |= medians({"plain": lambda: plain_script(clip, plain) / PLAIN_FRAMES}, rounds=1)
        check(clip, ours, FRAMES)
        check(clip, plain, PLAIN_FRAMES)
    micro = {name: value * 1e6 for name, value in taken.items()}
    work = "1080p H.264, shader, CuPy, shader, x264 `ultrafast`"
    return [
        Row(work, "encoding alone", micro["ours"], micro["encoding"], at_least=0.9),
        Row(work, "a script with PyAV, moderngl and CuPy", micro["ours"], micro["plain"], at_least=5),
    ]
