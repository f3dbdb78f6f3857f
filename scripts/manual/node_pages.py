"""The node reference: an index, and a page for each family of nodes."""

from pathlib import PurePath
from typing import NamedTuple

from crossframe.node.released import count_in_words
from crossframe.spec import reference

from . import DOCS, MADE, node_examples


class Family(NamedTuple):
    page: str
    title: str
    folders: tuple[str, ...]
    """Those of nodes/crossframe_nodes that hold its nodes. "" is that folder itself."""
    guides: dict[str, str]
    """The name of each guide's file, and the words that link to it."""


_EFFECTS = {"effects": "effects"}
_PLACED = {**_EFFECTS, "layout": "layout"}
FAMILIES = (
    Family(
        "media",
        "Reading and writing",
        ("io",),
        {
            "media": "media",
            "images": "still images",
            "reading-video": "reading video",
            "writing-video": "writing video",
            "live-sources": "live sources and outputs",
        },
    ),
    Family("generators", "Generators", ("generate",), _PLACED),
    Family("colour", "Colour", ("colour",), {"colour": "colour", **_EFFECTS}),
    Family("filters", "Filters and measurements", ("filter", "arrays"), _EFFECTS),
    Family("geometry", "Size and position", ("geometry",), _PLACED),
    Family("compositing", "Compositing", ("compose",), _PLACED),
    Family("text", "Text and subtitles", ("text",), {"text": "text and subtitles", "layout": "layout"}),
    Family("time", "Time", ("timing",), {"editing": "editing"}),
    Family("sound", "Sound", ("audio",), {"sound": "sound"}),
    Family(
        "shaders",
        "Shaders",
        ("shaders",),
        {"shaders": "running your shaders", "shadertoy": "Shadertoy", "isf": "ISF and gl-transitions"},
    ),
    Family(
        "code",
        "Python and CUDA C",
        ("code",),
        {"python": "Python", "kernels": "CUDA C kernels", "arrays": "arrays and values", "batches": "batches"},
    ),
    Family(
        "models",
        "Models and tensors",
        ("models", "tensors", "annotate"),
        {"models": "models", "annotating": "annotating", "datasets": "datasets"},
    ),
    Family(
        "3d",
        "3D and drawing",
        ("scene", "draw"),
        {"geometry": "meshes", "shadows": "ray-traced shadows", "drawing": "drawing"},
    ),
    Family(
        "plumbing",
        "Loops, sub-graphs and other programs",
        ("", "sharing"),
        {
            "templates": "templates",
            "library": "pipelines from Python",
            "live": "live pipelines",
            "sharing-frames": "sharing frames between processes",
            "external": "Vulkan and Direct3D 12",
        },
    ),
)

_INTRODUCTION = f"""\
This page lists the built-in node types by family. Each type's entry has an example, and the keys that the type takes
beside the [common keys](pipeline-files.md#nodes). `crossframe nodes TYPE` prints the same entry in a terminal.

Each example is a whole pipeline file. An example that has a picture needs nothing but the files that are shown with it.
Open it with `crossframe preview FILE`, or add a [`write`](nodes/media.md#write) node and use `crossframe render FILE`.
The pictures show the examples at a `size` of {node_examples.SIZE}, with a checkerboard where they are transparent.

A key of the type "colour" takes [any spelling of a colour](../guides/effects.md#colours), and "per cent" is
[a share of the frame](../guides/layout.md#per-cent), as in `25%`. Most keys can be [animated](../guides/animation.md).
"""
_LANGUAGES = {".yaml": ("yaml", "#"), ".py": ("python", "#"), ".glsl": ("glsl", "//"), ".fs": ("glsl", "")}
"""For a file's suffix, its language, and the mark of a comment if one may stand on its first line."""


def pages() -> dict[str, str]:
    members = families()
    return {
        "reference/nodes.md": _index(members),
        **{f"reference/nodes/{family.page}.md": _page(family, names) for family, names in members},
    }


def draw_pictures() -> None:
    folder = DOCS / "images/nodes"
    pictures = {
        name: node_examples.picture(name) for name in node_examples.built_in_types() if node_examples.has_picture(name)
    }
    folder.mkdir(exist_ok=True)
    for stale in folder.glob("*.jpg"):
        stale.unlink()
    for name, picture in pictures.items():
        (folder / f"{name}.jpg").write_bytes(picture)


def link_to(type_name: str) -> str:
    """A type's page and anchor, from docs/: `reference/nodes/filters.md#blur`."""
    return f"reference/nodes/{family_of(type_name).page}.md#{type_name}"


def family_of(type_name: str) -> Family:
    """The family of the type's folder. A folder that `FAMILIES` does not name is a family by itself."""
    _, *folders, _ = node_examples.built_in_types()[type_name].__module__.split(".")
    folder = folders[0] if folders else ""
    alone = Family(folder, folder.capitalize(), (folder,), {})
    return next((family for family in FAMILIES if folder in family.folders), alone)


def families() -> list[tuple[Family, list[str]]]:
    """Each family, with the names of its types."""
    members = {family.page: (family, []) for family in FAMILIES}
    for name in node_examples.built_in_types():
        family = family_of(name)
        members.setdefault(family.page, (family, []))[1].append(name)
    return list(members.values())


def _index(members: list[tuple[Family, list[str]]]) -> str:
    types = node_examples.built_in_types()
    lines = [f"{MADE}\n# Node reference\n\n{_INTRODUCTION}"]
    for family, names in members:
        lines += [f"## {family.title}\n", "| Type | What it does |\n|---|---|"]
        for name in names:
            lines.append(_row(f"[`{name}`](nodes/{family.page}.md#{name})", reference.summary(types[name])))
        lines.append("")
    return "\n".join(lines)


def _page(family: Family, names: list[str]) -> str:
    guides = ", ".join(f"[{words}](../../guides/{file}.md)" for file, words in family.guides.items())
    parts = [
        f"{MADE}\n# {family.title}",
        " · ".join(f"[`{name}`](#{name})" for name in names),
        "This page is part of the [node reference](../nodes.md). Every node also takes the\n"
        "[common keys](../pipeline-files.md#nodes), such as `input` and `size`.",
        *([f"Guides: {guides}."] if guides else []),
        *map(_section, names),
    ]
    return "\n\n".join(parts) + "\n"


def _section(name: str) -> str:
    kind = node_examples.built_in_types()[name]
    docstring = reference.docstring(kind)
    parts = [f"## {name}", docstring.prose, f"```yaml\n{docstring.example}```"]
    parts += [_file(file, text) for file, text in docstring.files.items()]
    if node_examples.has_picture(name):
        parts.append(f"![What the example of {name} gives](../../images/nodes/{name}.jpg)")
    parts.append(f"Inputs: {count_in_words(kind.inputs)}.")
    if parameters := reference.parameters(kind.params_model):
        rows = [_row(f"`{key}`", *cells) for key, *cells in parameters]
        parts.append("\n".join(["| Key | Type | Default | Meaning |\n|---|---|---|---|", *rows]))
    return "\n\n".join(parts)


def _file(name: str, text: str) -> str:
    language, comment = _LANGUAGES.get(PurePath(name).suffix, ("text", ""))
    return f"```{language}\n{comment} {name}\n{text}```" if comment else f"`{name}`:\n\n```{language}\n{text}```"


def _row(*cells: str) -> str:
    return " | ".join(["", *(cell.replace("|", "\\|") for cell in cells), ""]).strip()
