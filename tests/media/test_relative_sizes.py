"""`size: 360x` and its kin in `read`."""

import os
from fractions import Fraction

import PIL.Image
import pytest

from crossframe.media.video_in.video_index import Index
from media.clips import make, numbered, numbers, read
from support import render


def size_of(frames):
    (size,) = {frame.shape[1::-1] for frame in frames}
    return size


@pytest.mark.parametrize(
    ("size", "expected"), [("10x", (10, 20)), ("x10", (5, 10)), ("50%x", (4, 8)), ("x200%", (6, 12)), ("50%", (4, 3))]
)
def test_the_other_side_follows_the_upright_photo_and_per_cent_the_pipeline(tmp_path, size, expected):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    PIL.Image.new("RGB", (32, 16)).save(tmp_path / "turned.jpg", exif=exif)
    assert size_of(read(tmp_path / "turned.jpg", size=size, settings={"size": "8x6"})) == expected


def test_per_cent_is_of_the_file_if_nothing_else_sets_a_size(tmp_path):
    PIL.Image.new("RGB", (32, 16)).save(tmp_path / "a.png")
    assert size_of(read(tmp_path / "a.png", size="25%", settings={"size": None})) == (8, 4)


def test_a_sequence_follows_its_first_picture(tmp_path):
    for number, size in enumerate([(30, 10), (8, 8)]):
        PIL.Image.new("RGB", size).save(tmp_path / f"{number}.png")
    assert size_of(read(tmp_path, size="12x", fit="cover")) == (12, 4)


def test_a_video_follows_its_displayed_shape(tmp_path):
    make(tmp_path / "wide.mp4", numbered(2), sample_aspect_ratio=Fraction(2))
    assert size_of(read(tmp_path / "wide.mp4", size="x4")) == (16, 4)


@pytest.mark.parametrize("is_piped", [False, True])
def test_a_source_is_opened_once(tmp_path, monkeypatch, is_piped):
    """A time node makes the planner describe its source more than once."""
    path, scans = tmp_path / "a.y4m", []
    path.write_bytes(
        b"YUV4MPEG2 W32 H16 F25:1\n" + b"".join(b"FRAME\n" + it.to_ndarray().tobytes() for it in numbered(3))
    )
    monkeypatch.setattr(Index, "scan", lambda path, scan=Index.scan: scans.append(path) or scan(path))
    nodes = {
        "clip": {"type": "read", "path": "-" if is_piped else path, "size": "16x"},
        "out": {"type": "retime", "input": "clip"},
    }
    saved = os.dup(0)
    try:
        with open(path) as file:
            os.dup2(file.fileno(), 0)
            frames = render(nodes, "out", size=None)
    finally:
        os.dup2(saved, 0)
        os.close(saved)
    assert (size_of(frames), numbers(frames), len(scans)) == ((16, 8), [0, 1, 2], 0 if is_piped else 1)
