"""The GLSL preprocessor, with `#include`.

It is ours and not the driver's because a declaration may hide in a macro or under an `#if`, and because a shader must
see its own host's macros, such as `GL_ES`, which a driver will not let us define.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from crossframe import Location, NodeContext, PipelineError
from crossframe.gl import Code

from .conditions import evaluate
from .macros import Macro, Macros
from .tokens import Token, lex, split_lines

MAX_FILE_BYTES = 4 << 20
_MAX_INCLUDE_DEPTH = 32
_BUILT_IN = {
    "GL_OES_standard_derivatives",
    "GL_EXT_shader_texture_lod",
    "GL_GOOGLE_include_directive",
    "GL_ARB_shading_language_include",
}
"""Extensions that a shader may ask for, and that are there without the driver's knowing them."""


def read_code(path: Path) -> Code:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise PipelineError(f"{path} is larger than {MAX_FILE_BYTES >> 20} MiB, which is the limit for a shader")
        return Code.read(path)
    except OSError as error:
        raise PipelineError(f"{path} cannot be read: {error.strerror}") from None


@dataclass
class _Branch:
    start: Token
    active: bool
    settled: bool
    """No later branch of this `#if` can be taken."""


class Preprocessor:
    """`add` each piece of one program in order, then take `tokens` and `extensions`."""

    def __init__(self, ctx: NodeContext, defined: Mapping[str, int]) -> None:
        self.tokens: list[Token] = []
        self.extensions: list[Code] = []
        self.macros = Macros({name: Macro(None, [str(value)]) for name, value in defined.items()})
        self._ctx = ctx
        self._pieces: list[Code] = []
        self._waiting: list[Token] = []
        self._once: set[str] = set()

    def add(self, code: Code, folder: Path) -> None:
        """`folder` is where this code's includes start."""
        self._scan(code, folder, 0)
        self._flush()

    def quote(self, where: Location) -> str | None:
        """A line as the user wrote it."""
        for piece in self._pieces:
            if piece.origin and piece.origin.file == where.file and where.line:
                lines, index = split_lines(piece.text), where.line - (piece.origin.line or 1)
                if 0 <= index < len(lines):
                    return lines[index].strip()[:200]
        return None

    def _flush(self) -> None:
        self.tokens += self.macros.expand(self._waiting)
        self._waiting = []

    def _scan(self, code: Code, folder: Path, depth: int) -> None:
        self._pieces.append(code)
        branches: list[_Branch] = []
        for line in lex(code):
            self.macros.spend(len(line), line[0])
            active = not branches or branches[-1].active
            if line[0].text != "#":
                self._waiting += line if active else []
            elif len(line) == 1:
                continue
            elif line[1].text in ("if", "ifdef", "ifndef"):
                taken = active and self._holds(line[1], line[2:])
                branches.append(_Branch(line[1], taken, taken or not active))
            elif line[1].text in ("elif", "else", "endif"):
                self._next_branch(branches, line[1], line[2:])
            elif active and line[1].text == "include":
                self._include(line[1], line[2:], folder, depth)
            elif active:
                self._directive(line[1], line[2:])
        if branches:
            raise branches[-1].start.error(f"this #{branches[-1].start.text} has no #endif")

    def _next_branch(self, branches: list[_Branch], directive: Token, rest: Sequence[Token]) -> None:
        if not branches:
            raise directive.error(f"this #{directive.text} has no #if")
        branch = branches[-1]
        if directive.text == "endif":
            branches.pop()
        else:
            branch.active = not branch.settled and (directive.text == "else" or self._holds(directive, rest))
            branch.settled |= branch.active

    def _is_defined(self, name: str) -> bool:
        if name in self.macros or name in _BUILT_IN:
            return True
        return name.startswith("GL_") and name != name.upper() and name in self._ctx.gl.extensions

    def _holds(self, directive: Token, rest: Sequence[Token]) -> bool:
        if directive.text in ("ifdef", "ifndef") and rest:
            return self._is_defined(rest[0].text) == (directive.text == "ifdef")
        tokens, asking = [], False
        for token in rest:
            if token.text == "defined":
                asking = True
            elif asking and token.text != "(":
                tokens.append(Token(str(int(self._is_defined(token.text))), token.file, token.line))
                asking = False
            else:
                tokens.append(token)
        words = [token.text for token in self.macros.expand(tokens)]
        try:
            return bool(evaluate(words, self._is_defined))
        except ValueError:
            raise directive.error(
                f"#{directive.text} needs an expression of whole numbers, not '{' '.join(words)[:80]}'"
            ) from None

    def _directive(self, directive: Token, rest: Sequence[Token]) -> None:
        name, words = directive.text, [token.text for token in rest]
        first = words[0] if words else ""
        self._flush()
        if name == "define":
            self.macros.define(directive, rest)
        elif name == "undef":
            self.macros.pop(first, None)
        elif name == "version":
            self.macros["__VERSION__"] = Macro(None, [first])
            if "es" not in words and first != "100":
                self.macros.pop("GL_ES", None)
        elif name == "extension":
            if first not in _BUILT_IN:
                self.extensions.append(Code(f"#extension {' '.join(words)}", directive.where))
        elif name == "pragma" and first == "once":
            self._once.add(os.path.realpath(directive.file))
        elif name == "error":
            raise directive.error(f"#error {' '.join(words)}")
        elif name not in ("pragma", "line"):
            raise directive.error(f"there is no directive #{name}", self.quote(directive.where))

    def _include(self, directive: Token, rest: Sequence[Token], folder: Path, depth: int) -> None:
        spelled = "".join(token.text for token in rest).removesuffix(";")
        if len(spelled) < 3 or spelled[0] + spelled[-1] not in ('""', "<>"):
            raise directive.error("#include needs a file's name in quotes", 'For example: #include "noise.glsl"')
        path = folder / spelled[1:-1]
        self._ctx.reads([path])
        if not os.path.isfile(path):
            raise directive.error(f"there is no file {path} to include", "A path starts at the file that includes it.")
        if depth >= _MAX_INCLUDE_DEPTH:
            raise directive.error(
                f"{path.name} includes itself, or includes are nested more than {_MAX_INCLUDE_DEPTH} deep",
                "Start the file with `#pragma once`.",
            )
        if os.path.realpath(path) not in self._once:
            self._scan(read_code(path), path.parent, depth + 1)
