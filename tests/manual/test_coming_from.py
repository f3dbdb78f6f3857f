"""The page for people who know other tools: its pipelines give what ffmpeg does, and its tables' keys are taken."""

import re
import shutil
import subprocess

import av
import numpy as np
import pytest
from PIL import Image

from crossframe import open_pipeline
from crossframe.spec.yaml import parse
from live.peers import Played, make_clip
from manual import DOCS
from manual.reader import Reader, sections
from sound import sounds
from support import write

FPS = 4
PAGE = sections("coming-from.md")
ROWS = re.findall(r"^\| .* \| `(\w+)` \| `(.*?)`.* \|$", (DOCS / "coming-from.md").read_text("utf-8"), re.MULTILINE)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """It has each file that the page names."""
    folder = tmp_path_factory.mktemp("coming-from")
    make_clip(folder / "clip.mp4", 6, size=(768, 432), fps=FPS)
    sounds.wav(folder / "song.wav", sounds.sine(440, 1))
    (folder / "frames").mkdir()
    for name in ("0000.png", "frames/a.png"):
        Image.new("RGB", (32, 32), "red").save(folder / name)
    write(folder / "look.cube", "LUT_1D_SIZE 2\n1 1 1\n0 0 0\n")
    write(folder / "clip.srt", "1\n00:00:00,000 --> 00:00:01,000\nHello\n")
    write(folder / "effects.py", "def invert(image):\n    return 1 - image\n")
    return folder


def greys(path):
    with av.open(path) as video:
        return np.array([frame.to_ndarray(format="gray") for frame in video.decode(video=0)], int)


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")
def test_the_pipeline_does_the_job_of_the_ffmpeg_command(folder):
    ours, theirs = (re.search(rf"`({name} .*?)`", PAGE["ffmpeg"])[1] for name in ("crossframe", "ffmpeg"))
    reader = Reader(folder)
    reader.follow(PAGE["ffmpeg"])
    reader.shell(ours)
    made = greys(folder / "out/soft.mp4")
    subprocess.run([*theirs.split(), "-y"], cwd=folder, check=True, capture_output=True)
    wanted = greys(folder / "out/soft.mp4")
    assert made.shape == wanted.shape == (3 * FPS, 360, 640)
    assert np.abs(made - wanted).mean((1, 2)).max() < 3


def test_the_pipeline_as_a_dict(folder):
    reader = Reader(folder)
    reader.follow(PAGE["MoviePy"])
    reader.shell("python small.py")
    assert Played(folder / "out/small.mp4").numbers == list(range(2 * FPS, 5 * FPS))


@pytest.mark.parametrize(("kind", "keys"), dict.fromkeys(ROWS))
def test_a_row_s_node_takes_its_keys(kind, keys, folder, monkeypatch):
    monkeypatch.chdir(folder)
    clip = {"type": "read", "path": "clip.mp4"}
    sources = {"clip": clip, "a": clip, "b": clip, "logo": {**clip, "path": "0000.png"}}
    sources["song"] = {**clip, "path": "song.wav"}
    node = {"type": kind, **parse(f"{{{keys}}}", "the row")[0]}
    if kind == "read":
        node = clip | node
    elif kind != "solid" and "inputs" not in node:
        node["input"] = "clip"
    if kind == "composite":
        node = {"inputs": ["clip", "logo"], **node}
        node.pop("input", None)
    end = {"type": "write", "path": "out/row.mp4"}
    nodes = (
        {**sources, "row": end | node} if kind == "write" else {**sources, "row": node, "out": end | {"input": "row"}}
    )
    with open_pipeline({"nodes": nodes}) as pipeline:
        assert pipeline.render(range(1)).frames == 1
