import json
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from crossframe.media import write_image


def frame(index):
    return np.full((16, 32, 3), 20 * index, np.uint8)


def sequence(folder, indices, first=0):
    Path(folder).mkdir()
    for number, index in enumerate(indices, first):
        Image.fromarray(frame(index)).save(f"{folder}/{number}.png")


def video(path, indices):
    with av.open(path, "w") as file:
        stream = file.add_stream("png", rate=30, width=32, height=16, pix_fmt="rgba")
        for index in indices:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame(index), "rgb24")))
        file.mux(stream.encode())


def test_two_images_get_every_metric_and_obey_the_flags(run):
    sequence("s", [1, 2])
    assert "PSNR 22.110 dB" in run("diff s/0.png s/1.png", 1).output  # 20 log10(255 / 20)
    run("diff s/0.png s/1.png --tolerance 20/255", 0)
    run("diff s/0.png s/1.png --tolerance off --psnr 22", 0)
    assert "PSNR is 22.110 dB; the limit is 23" in run("diff s/0.png s/1.png --tolerance off --psnr 23", 1).output
    result = json.loads(run("diff s/0.png s/0.png --json", 0).stdout)
    assert result["tests"][0]["frames"][0]["measures"]["psnr"] is None


def test_a_video_against_a_sequence(run):
    video("clip.mov", range(12))
    sequence("same", range(12), first=1)
    sequence("late", [0, 1, 2, 2, *range(4, 12)])
    assert "the worst of 12 frames: largest change 0/255" in run("diff clip.mov same/%d.png", 0).output
    frames = json.loads(run("diff clip.mov late --json", 1).stdout)["tests"][0]["frames"]
    assert [frame["name"] for frame in frames if frame["status"] == "failed"] == ["3 (3.png)"]


def test_a_missing_frame_fails_either_way(run):
    video("long.mov", range(3))
    video("short.mov", range(2))
    assert "long.mov has 3 frames, and short.mov has 2" in run("diff long.mov short.mov", 1).output
    assert "short.mov has 2 frames, and long.mov has 3" in run("diff short.mov long.mov", 1).output


def test_files_in_different_colour_spaces_get_a_warning(run):
    sequence("s", [0])
    write_image("0.exr", np.zeros((16, 32), np.float32))
    assert "one file is srgb and the other linear" in run("diff s/0.png 0.exr", 0).output


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("s/0.png s/9.png", "there is no file"),
        ("s/0.png text.png", "not an image"),
        ("s s --ceiling 40", "--ceiling: expected a part of full scale"),
        ("s s --ignore 0,0,32,16", "no pixel to compare"),
        ("s s --flip much", "--flip"),
    ],
)
def test_bad_input(run, line, message):
    sequence("s", [0])
    Path("text.png").write_text("not a picture")
    assert message in run(f"diff {line}", 2).output
