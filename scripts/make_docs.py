"""Write what is generated in docs/: the node reference, the gallery with its pictures, and the chart.

Usage: python scripts/make_docs.py [--text]    (--text keeps the pictures as they are)
"""

import inspect
import itertools
import sys
from pathlib import Path

import crossframe
from crossframe.media import write_image
from crossframe.node.registry import registry
from crossframe.node.released import count_in_words
from crossframe.spec import reference
from crossframe.spec.document import Document

ROOT = Path(__file__).parents[1]
MADE = "<!-- Made by `make docs`. Edit the source, not this page. -->"


def node_reference() -> str:
    types = {
        name: kind for name, kind in sorted(registry().types.items()) if kind.__module__.startswith("crossframe_nodes")
    }
    lines = [
        f"{MADE}\n# Node reference\n",
        "Every node also takes the [common keys](pipelines.md#nodes). `crossframe nodes TYPE` prints the same.\n",
        " · ".join(f"[{name}](#{name})" for name in types),
    ]
    for name, kind in types.items():
        lines += [f"\n## {name}\n", inspect.getdoc(kind), f"\nInputs: {count_in_words(kind.inputs)}."]
        if parameters := reference.parameters(kind.params_model):
            lines += ["\n| Key | Type | Default | |\n|---|---|---|---|"]
            for key, *cells in parameters:
                lines.append(" | ".join(["", f"`{key}`", *(cell.replace("|", "\\|") for cell in cells), ""]).strip())
    return "\n".join(lines) + "\n"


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


def chart() -> str:
    """Bars for the 1080p round trip, from the figures in docs/performance.md."""
    rows = [line.split(" | ") for line in (ROOT / "docs/performance.md").read_text("utf-8").split("\n")]
    ours = [row for row in rows if row[0] == "| Round trip, 1080p"]
    times = {"Crossframe, from YAML": ours[0][1], **{row[2].replace("`", ""): row[3] for row in ours}}
    bars = sorted((float(time), name) for name, time in times.items())
    title = "Shader, kernel, shader at 1080p on an H100: microseconds a frame"
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{56 + 34 * len(bars)}"',
        ' font-family="sans-serif" font-size="14"><rect width="100%" height="100%" fill="white"/>',
        f'<text x="12" y="26" font-weight="bold">{title}</text>',
    ]
    for row, (time, name) in enumerate(bars):
        top, width = 44 + 34 * row, round(420 * time / bars[-1][0])
        colour = "#1f6feb" if name.startswith("Crossframe") else "#a8b1bb"
        lines += [
            f'<text x="220" y="{top + 17}" text-anchor="end">{name}</text>',
            f'<rect x="230" y="{top}" width="{width}" height="24" fill="{colour}"/>',
            f'<text x="{236 + width}" y="{top + 17}">{time:.0f}</text>',
        ]
    return "\n".join([*lines, "</svg>\n"])


def pages() -> dict[Path, str]:
    made = {"nodes.md": node_reference(), "gallery.md": gallery(), "images/round_trip.svg": chart()}
    return {ROOT / "docs" / name: text for name, text in made.items()}


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text, encoding="utf-8")
    if "--text" not in sys.argv:
        for path, picture in examples().items():
            draw(path, ROOT / "docs" / picture)
