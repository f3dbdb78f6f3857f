"""The tutorial's pictures, taken while it is followed, and the sample clip that `crossframe new` gives."""

import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import av
import PIL.Image

import crossframe

from . import DOCS, ROOT
from .reader import Reader, sections

STARTER = ROOT / "plugin/crossframe/cli/_starter"
SHOWN_FRAME = 45


class Step(NamedTuple):
    folder: Path
    printed: str
    picture: Path | None
    """The one that the page shows for this step."""


def steps(folder: Path, programs: Path = Path(sys.executable).parent) -> Iterator[Step]:
    """Follow the tutorial, and stop after each of its sections."""
    reader = Reader(folder, programs)
    for text in sections("tutorial.md").values():
        printed, picture = reader.follow(text), re.search(r"\]\((images/.*?)\)", text)
        yield Step(reader.folder, printed, picture and DOCS / picture[1])


def shown_frame(folder: Path) -> PIL.Image.Image:
    """From the video that was written last."""
    with av.open(max(folder.glob("out/*.mp4"), key=lambda path: path.stat().st_mtime_ns)) as video:
        return list(video.decode(video=0))[SHOWN_FRAME].to_image()


def draw_pictures() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for step in steps(Path(folder)):
            if step.picture and step.picture.stem == "report":
                _photograph(step.folder / "report.html", step.picture)
            elif step.picture:
                shown_frame(step.folder).save(step.picture, quality=88)


def _photograph(report: Path, picture: Path) -> None:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1000, "height": 1080})
        page.goto(report.as_uri())
        page.wait_for_timeout(2000)
        page.screenshot(path=picture, quality=80)


def make_sample_clip() -> None:
    nodes = {
        "scene": {"type": "shader", "file": Path(__file__).with_name("sample_clip.glsl")},
        "out": {"type": "write", "input": "scene", "path": STARTER / "clip.mp4"},
    }
    nodes["out"]["options"] = {"preset": "veryslow", "crf": 21}
    with crossframe.open_pipeline({"size": "640x360", "fps": 30, "frames": 90, "nodes": nodes}) as pipeline:
        pipeline.render()


if __name__ == "__main__":  # `python -m manual.tutorial` in scripts/, after a change to the shader
    make_sample_clip()
