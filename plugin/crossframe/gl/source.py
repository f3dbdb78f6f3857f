"""Reading and renaming GLSL by its words, with no parser. What this misjudges then fails to compile."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator

from .program import Code

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(?:define[ \t]+(\w+))?.*", re.MULTILINE)
_TOKEN = re.compile(r"\w+|\S")
_NAME = re.compile(r"(?<![\w.])[A-Za-z_]\w*")


def without_comments(text: str) -> str:
    return _COMMENT.sub(" ", text.replace("\\\n", ""))


def text_of(code: Iterable[Code]) -> str:
    return without_comments("\n".join(piece.text for piece in code))


def global_names(text: str) -> Iterator[str]:
    """The macros, functions, structs and global variables that code with no comments declares."""
    yield from filter(None, _DIRECTIVE.findall(text))
    tokens = _TOKEN.findall(_DIRECTIVE.sub("", text))
    depth, in_value = 0, False
    for before, token, after in zip(["", *tokens], tokens, tokens[1:], strict=False):
        depth += (token in "([{") - (token in ")]}")
        if depth == 0 and token in "=,;":
            in_value = token == "="
        follows_type = before.isidentifier() or before in (",", "]", "}")
        is_type = after == "[" and before in ("const", "uniform", "}")  # as in `const float[2] x`
        if depth == 0 and not in_value and follows_type and not is_type and token.isidentifier() and after in "([{=,;":
            yield token


def rename(text: str, names: Collection[str], prefix: str) -> str:
    return _NAME.sub(lambda word: prefix + word[0] if word[0] in names else word[0], text)


def enclosed(text: str, start: int) -> str:
    """What stands between the bracket or brace at `start` and its partner."""
    depth = 0
    for end, character in enumerate(text[start:], start):
        depth += (character in "({") - (character in ")}")
        if depth == 0:
            return text[start + 1 : end]
    return text[start + 1 :]
