"""The GStreamer element with one shader, beside GStreamer's own `glshader` with the same one."""

from __future__ import annotations

import functools
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from crossframe.hosts.installing import GSTREAMER_STUB, gstreamer_stub
from harness import HD, Row, Unavailable, medians

TARGET = 1.3
FRAMES = 3000 if shutil.which("nvidia-smi") else 120
"""Enough that the one download at the end hardly counts."""
SHADERS = {
    "a negative": "return vec4(1.0 - texture(SOURCE, uv).rgb, 1.0);",
    "a ripple with colour fringes and a vignette": """
        vec2 away = uv - 0.5;
        vec2 shift = away * 0.02 * sin(60.0 * length(away));
        vec3 colour = vec3(
            texture(SOURCE, uv + shift).r, texture(SOURCE, uv + 0.8 * shift).g, texture(SOURCE, uv + 0.6 * shift).b);
        return vec4(pow(colour * (1.0 - dot(away, away)), vec3(0.9)), 1.0);
    """,
}
"""Each does the same whichever way up the picture is, since `glshader` has it upside down."""
HEADLESS = {"GST_GL_PLATFORM": "egl", "GST_GL_WINDOW": "egl-device", "GST_GL_API": "opengl3"}


def elements(body: str, folder: Path) -> dict[str, list[str]]:
    shade = f"vec4 shade(vec2 uv) {{ {body} }}"
    ours = shade.replace("SOURCE", "iChannel0")
    ours += "void mainImage(out vec4 o, vec2 p) { o = shade(p / iResolution.xy); }"
    theirs = "#version 100\nprecision highp float;"
    theirs += f"varying vec2 v_texcoord; uniform sampler2D tex; {shade.replace('texture(SOURCE', 'texture2D(tex')}"
    theirs += "void main() { gl_FragColor = shade(v_texcoord); }"
    nodes = {"video": {"type": "input"}, "look": {"type": "shader", "input": "video", "code": ours}}
    (folder / "look.yaml").write_text(json.dumps({"nodes": nodes}), encoding="utf-8")
    return {
        "ours": ["crossframe", "pipeline=look.yaml"],
        "theirs": ["glshader", f'fragment="{theirs}"'],
    }


def microseconds(element: list[str], folder: Path, result: str) -> float:
    """One texture goes in again and again. Only the first and the last frame are downloaded, which waits for all.

    gst-launch times from the first frame's arrival to the end, and so leaves start-up out.
    """
    source = (
        f"videotestsrc num-buffers=1 ! video/x-raw,format=RGBA,width={HD[0]},height={HD[1]} ! glupload ! "
        f"imagefreeze num-buffers={FRAMES + 1} ! video/x-raw(memory:GLMemory),framerate={FRAMES}/1 !"
    )
    sink = (
        "! videorate drop-only=true ! video/x-raw(memory:GLMemory),framerate=1/1 ! gldownload ! video/x-raw ! "
        f"filesink location={result}"
    )
    own = {"GST_PLUGIN_PATH_1_0": str(folder), "GST_REGISTRY_1_0": str(folder / "registry"), "LC_ALL": "C"}
    launch = Path(str(shutil.which("gst-launch-1.0")))
    own["PATH"] = f"{launch.parent}:{os.defpath}"  # the loader would take on a virtual environment that is on it
    command = [str(launch), *source.split(), *element, *sink.split()]
    done = subprocess.run(command, cwd=folder, env=HEADLESS | os.environ | own, capture_output=True, text=True)
    if done.returncode:
        raise Unavailable(done.stderr.strip())
    minutes, seconds = re.findall(r"Execution ended after 0:(\d+):([\d.]+)", done.stdout)[0]
    return (60 * int(minutes) + float(seconds)) / FRAMES * 1e6


def run() -> list[Row]:
    if not shutil.which("gst-launch-1.0"):
        raise Unavailable("there is no gst-launch-1.0")
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / GSTREAMER_STUB).parent.mkdir()
        (folder / GSTREAMER_STUB).write_text(gstreamer_stub(), encoding="utf-8")
        for work, body in SHADERS.items():
            both = elements(body, folder)
            times = medians({who: functools.partial(microseconds, both[who], folder, who) for who in both}, rounds=3)
            ours, theirs = (np.fromfile(folder / who, np.uint8).reshape(2, HD[1], HD[0], 4) for who in both)
            assert np.mean(np.abs(ours.astype(int) - theirs) > 2) < 0.001
            rows.append(Row(f"1080p: {work}", "`glshader`", times["ours"], times["theirs"], at_least=1 / TARGET))
    return rows
