"""The gallery of examples, and its pictures."""

import itertools
from pathlib import Path

import crossframe
from crossframe.media import write_image
from crossframe.spec.document import Document

from . import DOCS, MADE, ROOT


def pages() -> dict[str, str]:
    return {"gallery.md": gallery()}


def draw_pictures() -> None:
    for path, picture in examples().items():
        draw(path, DOCS / picture)


def examples() -> dict[Path, str]:
    """Each example, and where its picture is within docs/."""
    paths = [ROOT / "pipeline.yaml", *sorted((ROOT / "examples").rglob("*.yaml"))]
    paths = [path for path in paths if "output" not in Document.load(path).data]  # sub-graphs
    return {path: f"images/gallery/{'-'.join(path.relative_to(ROOT).with_suffix('.jpg').parts[-2:])}" for path in paths}


def gallery() -> str:
    lines = [
        f"{MADE}\n# Gallery\n",
        "Render any of these with `crossframe render FILE`, or watch it with `crossframe preview FILE`.\n",
        "| | |\n|---|---|",
    ]
    for path, picture in examples().items():
        comment = itertools.takewhile(
            lambda line: line.startswith("# ") and line[2] != " ", path.read_text("utf-8").split("\n")
        )
        sentence = " ".join(line[2:] for line in comment).partition(". ")[0].rstrip(".:")
        name = path.relative_to(ROOT).as_posix()
        lines.append(f'| <img src="{picture}" width="400" alt=""> | [{name}](../{name})<br>{sentence}. |')
    return "\n".join(lines) + "\n"


def draw(path: Path, picture: Path) -> None:
    """The last frame of the example's first test, at the example's own size."""
    name, test = next(iter(Document.load(path).data["tests"].items()))
    with crossframe.open_pipeline(path, route="auto") as pipeline:
        (frame,) = pipeline.frames(test.get("node", name), frames=test["frames"][-1:])
        picture.parent.mkdir(parents=True, exist_ok=True)
        write_image(picture, crossframe.to_numpy(frame.array), frame.image)
