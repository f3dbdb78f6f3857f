"""Finding fonts: built in, in a file or installed. Each is loaded once in a process."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import importlib.util
import os
import sys
from pathlib import Path
from typing import Any, NamedTuple

from crossframe import MachineError, PipelineError, suggest
from crossframe.media import utf8_path

_COLOUR_TABLES = {int.from_bytes(tag) for tag in (b"CBDT", b"COLR", b"sbix", b"SVG ")}
_MEASURING_SIZE = 200


@functools.cache
def load_skia() -> Any:
    try:
        import skia
    except ImportError as error:
        fix = "Install skia-python, and the libraries that it needs: on Debian libgl1, libegl1 and libexpat1."
        raise MachineError(f"shaped text needs Skia, which did not load: {error}", fix=fix) from None
    return skia


@functools.cache
def bind_skia_first() -> None:
    """Call this before OpenImageIO sets text, which shows the system's FreeType to every library loaded after it.

    Skia would use that in place of its own, and its pixels would depend on which kind of text came first.
    """
    with contextlib.suppress(OSError):  # a Skia that cannot be loaded says so when it is imported
        if sys.platform == "linux" and (module := importlib.util.find_spec("skia")) and module.origin:
            ctypes.CDLL(module.origin)


@functools.cache
def loaded_faces() -> Any:
    """A font manager that knows each `Face` by its `alias`, and no other font."""
    return load_skia().textlayout.TypefaceFontProvider()


class Face:
    """One weight and slant of a family. Its measures are in font sizes."""

    def __init__(self, typeface: Any) -> None:
        skia = load_skia()
        self._typeface, self.alias = typeface, str(typeface.uniqueID())
        self.has_colour = not _COLOUR_TABLES.isdisjoint(typeface.getTableTags())
        self.is_slanted: bool = typeface.isItalic()
        metrics = skia.Font(typeface, _MEASURING_SIZE).getMetrics()
        self.line_height: float = (metrics.fDescent - metrics.fAscent) / _MEASURING_SIZE or 1
        self.capital: float = abs(metrics.fCapHeight) / _MEASURING_SIZE or 0.7
        loaded_faces().registerTypeface(typeface, skia.String(self.alias))

    def has(self, characters: str) -> bool:
        return all(self._typeface.unicharToGlyph(ord(each)) for each in characters)


class Font(NamedTuple):
    """A face, and what any other that stands in for it should be like."""

    face: Face
    kind: str
    """`sans`, `serif` or `mono`."""
    bold: bool
    italic: bool


def choose_font(font: Path | str | None, style: str, *, bold: bool = False, italic: bool = False) -> Font:
    """The font that the keys `font` and `style` name, made bold or italic."""
    kind, _, manner = style.partition("-")
    if isinstance(font, Path):
        return Font(_in_file(font), kind, bold, italic)
    bold, italic = bold or manner == "bold", italic or manner == "italic"
    return Font(built_in(kind, bold, italic), kind, bold, italic) if font is None else _named(font, kind, bold, italic)


@functools.cache
def built_in(kind: str, bold: bool, italic: bool) -> Face:
    """The nearest of the fonts that come with OpenImageIO. An installed font of the same name comes second."""
    import OpenImageIO as oiio

    manner = "Bold" * (bold and kind != "mono") + "Italic" * (italic and kind == "serif")
    name = {"sans": "DroidSans", "serif": "DroidSerif", "mono": "DroidSansMono"}[kind] + (manner and f"-{manner}")
    files = [Path(file) for file in oiio.get_string_attribute("font_file_list").split(";") if Path(file).stem == name]
    if not files:
        raise PipelineError("this OpenImageIO came without its fonts", fix="Set `font:` to a .ttf or .otf file.")
    return _in_file(max(files, key=lambda file: "OpenImageIO" in file.parts))


def _in_file(path: Path) -> Face:
    return _read(path, path.stat().st_mtime_ns)


@functools.cache
def _read(path: Path, version: int) -> Face:
    typeface = load_skia().FontMgr.New_Custom_Empty().makeFromFile(utf8_path(path), 0)
    if typeface is None:
        raise PipelineError(f"{path} cannot be read as a font", fix="Set `font:` to a .ttf or .otf file.")
    return Face(typeface)


@functools.cache
def _system() -> Any:
    """Skia brings an old fontconfig, which prints a complaint about each harmless element of a newer configuration."""
    skia, stderr = load_skia(), os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        return skia.FontMgr.RefDefault()
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)


@functools.cache
def _families() -> dict[str, str]:
    """The installed families, by their names in lower case."""
    return {name.lower(): name for name in map(_system().getFamilyName, range(_system().countFamilies()))}


_INSTALLED: dict[int, Face] = {}


def _installed(typeface: Any) -> Face:
    number = typeface.uniqueID()
    return _INSTALLED.get(number) or _INSTALLED.setdefault(number, Face(typeface))


def skia_style(bold: bool, italic: bool) -> Any:
    style = load_skia().FontStyle
    return style(700 if bold else 400, 5, style.kItalic_Slant if italic else style.kUpright_Slant)


@functools.cache
def of_family(family: str, bold: bool, italic: bool) -> Face | None:
    if family.lower() not in _families():
        return None
    typeface = _system().matchFamily(_families()[family.lower()]).matchStyle(skia_style(bold, italic))
    return None if typeface is None else _installed(typeface)


@functools.lru_cache(1 << 16)
def with_character(character: str, bold: bool, italic: bool) -> Face | None:
    """The system's own choice among the fonts that have a character."""
    typeface = _system().matchFamilyStyleCharacter("sans-serif", skia_style(bold, italic), [], ord(character))
    return None if typeface is None else _installed(typeface)


@functools.cache
def _named(name: str, kind: str, bold: bool, italic: bool) -> Font:
    """`name` is a family, or a family and then one of its styles."""
    wanted, known = " ".join(name.lower().split()), _families()
    if face := of_family(wanted, bold, italic):
        return Font(face, kind, bold, italic)
    choices = list(known.values())
    if family := max((each for each in known if wanted.startswith(f"{each} ")), key=len, default=None):
        styles = _system().matchFamily(known[family])
        for index, (style, manner) in enumerate(map(styles.getStyle, range(styles.count()))):
            if wanted == f"{family} {manner.lower()}":
                is_slanted = style.slant() != style.kUpright_Slant
                face = _installed(styles.createTypeface(index))
                return Font(face, kind, bold or style.weight() >= 600, italic or is_slanted)
            choices.append(f"{known[family]} {manner}")
    nearest = suggest(name, choices, "fonts").partition("Known fonts")[0].strip()
    raise PipelineError(
        f"there is no font file '{name}', and no font of that name is installed",
        fix=f"{nearest} Name a .ttf or .otf file, a font that `fc-list : family` lists, or a built-in `style`.".strip(),
    )
