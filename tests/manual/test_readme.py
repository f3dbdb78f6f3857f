"""The README's pipeline and its commands. Its Python needs a GL program, so tests/bridge runs that."""

import av

from manual.reader import Reader, blocks, sections


def test_the_readme_s_pipeline(tmp_path):
    text = sections("../README.md")["A pipeline"]
    assert all(block in text for language in ("yaml", "sh") for block in blocks("../README.md", language))
    Reader(tmp_path).follow(text)
    with av.open(tmp_path / "balloon/out/comic.mp4") as video:
        frames = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]
    assert (len(frames), *frames[0].shape) == (90, 360, 640, 3)
    assert frames[0][340, 600].argmax() == 2  # the green meadow is blue water
    assert sorted(path.name for path in tmp_path.glob("balloon/baselines/comic/inked/*.png")) == [
        "0000.png",
        "0045.png",
    ]
