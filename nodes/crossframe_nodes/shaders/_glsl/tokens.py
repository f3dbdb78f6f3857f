"""Splitting GLSL into tokens that remember their file and line."""

from __future__ import annotations

import bisect
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from crossframe import Location, ShaderError
from crossframe.gl import Code

_TOKEN = re.compile(
    r"""(?P<newline>\n)
      | (?P<space>[^\S\n]+|[\ufeff\u200b])
      | (?P<comment>//[^\n]*|/\*.*?\*/)
      | (?P<unclosed>/\*)
      | [A-Za-z_]\w*
      | 0[xX][0-9a-fA-F]+[uU]? | (?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?(?:lf|LF|[fFuU])?
      | "[^"\n]*"
      | <<= | >>= | \+\+ | -- | << | >> | && | \|\| | \^\^ | \#\# | [-+*/%<>=!&|^]=
      | .""",
    re.VERBOSE | re.DOTALL,
)


@dataclass(slots=True)
class Token:
    text: str
    file: str
    line: int
    spaced: bool = True
    """White space stands before it."""
    comment: str = ""
    """The first comment that follows it on its line, without the comment marks."""
    hidden: frozenset[str] = frozenset()
    """The macros that it came out of, and so cannot call."""

    @property
    def where(self) -> Location:
        return Location(self.file, self.line)

    def error(self, cause: str, fix: str | None = None) -> ShaderError:
        return ShaderError(cause, fix=fix, where=self.where)


def split_lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")


def lex(code: Code) -> Iterator[list[Token]]:
    """The tokens of each line that has any. A backslash or a block comment carries a line on."""
    origin = code.origin or Location("")
    lines = [line[:-1] if line.endswith("\\") else line + "\n" for line in split_lines(code.text)]
    ends = list(itertools.accumulate(map(len, lines)))
    tokens: list[Token] = []
    spaced = True
    for match in _TOKEN.finditer("".join(lines) + "\n"):
        kind = match.lastgroup
        if kind in (None, "unclosed"):
            tokens.append(Token(match[0], origin.file, (origin.line or 1) + bisect.bisect(ends, match.start()), spaced))
            if kind:
                raise tokens[-1].error("this comment is never closed", "End it with */.")
        elif kind == "comment" and tokens:
            tokens[-1].comment = tokens[-1].comment or match[0][2:].removesuffix("*/").strip()
        elif kind == "newline" and tokens:
            yield tokens
            tokens = []
        spaced = kind is not None


def words_of(text: str) -> list[str]:
    return [token.text for line in lex(Code(text)) for token in line]
