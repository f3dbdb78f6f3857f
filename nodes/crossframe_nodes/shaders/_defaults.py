"""The defaults that a gl-transitions file keeps in comments, as in `uniform float size; // = 0.5`."""

from __future__ import annotations

import re

from crossframe.gl import Code

from .._warnings import warn
from ._glsl.module import Module, Variable
from ._glsl.names import safe_name
from ._glsl.tokens import Token, lex
from ._uniforms import shape_of

_NUMBER = re.compile(r"\.?\d.*")
_SIGNS = ("-", "+", "!", "~")
_OPERATORS = {
    "+",
    "-",
    "*",
    "/",
    "%",
    "<<",
    ">>",
    "&",
    "|",
    "^",
    "&&",
    "||",
    "<",
    ">",
    "<=",
    ">=",
    "==",
    "!=",
    "?",
    ":",
}


def apply_defaults(module: Module) -> None:
    """Make each default the initial value of its uniform."""
    for variable in module.declared("uniform"):
        if shape_of(variable.type) and not variable.initialised and (value := _default(module, variable)):
            module.output[variable.last] += f" = {value}"
            variable.initialised = True


def _default(module: Module, variable: Variable) -> str | None:
    """The comment follows either the name or else the whole declaration, and prose may follow its value."""
    places = (module.tokens[at] for at in (variable.last, variable.last + 1, variable.end))
    if not (token := next((token for token in places if token.comment.startswith("=")), None)):
        return None
    text = token.comment[1:].partition("/*")[0]
    tokens = module.source.macros.expand([word for line in lex(Code(text, token.where)) for word in line])
    constants = {other.name for other in module.declared("const") if other.at < variable.at}
    is_list = bool(variable.sizes) or shape_of(variable.type) not in ((variable.type, 1), None)
    reader = _Reader(tokens, constants)
    words, rest = reader.value(is_list=is_list)
    if not words:
        fix = "Write one value as in GLSL, such as `// = vec2(0.5, 1.0)`."
        warn(token.error(f"the default of '{variable.name}', '{text.strip()[:60]}', cannot be read", fix))
        return None
    value = " ".join(safe_name(word) if word in constants else word for word in words)
    if _looks_like_more(rest):
        cause = f"the default of '{variable.name}' is read as {''.join(words)}, without the '{' '.join(rest)[:40]}'"
        warn(token.error(cause, "Write one value as in GLSL, and put any remark after a second //."))
    if variable.sizes:
        return value if words[0] == variable.type and words[1:2] == ["["] else f"{variable.type}[]({value})"
    return f"{variable.type}({value})"


def _looks_like_more(rest: list[str]) -> bool:
    """Whether what follows a value is more likely the rest of it than prose."""
    first, second = [*rest, "", ""][:2]
    if first in ("-", ",", ":"):
        return bool(_NUMBER.fullmatch(second))
    return first in _OPERATORS or bool(_NUMBER.fullmatch(first))


class _Reader:
    """Finds where a GLSL expression ends. Each method takes a position and gives the one after what it read."""

    def __init__(self, tokens: list[Token], constants: set[str]) -> None:
        self._tokens, self._known = tokens, {*constants, "true", "false"}
        self._words = [token.text for token in tokens]

    def value(self, *, is_list: bool) -> tuple[list[str], list[str]]:
        """The value's words, and those after it. A list may stand bare, or in any kind of bracket."""
        words = self._words
        if is_list and self._word(0) in ("(", "[", "{") and (end := self._closed(0)):
            inner = words[1 : end - 1]
            if self._word(0) != "(" or self._expression(0) == end:
                return inner, words[end:]
        end = self._expression(0) or 0
        is_bare = is_list and not shape_of(self._word(0))
        while end and is_bare and self._word(end) == "," and (more := self._expression(end + 1)):
            if self._word(more).isidentifier() and self._word(more + 1):  # as in "0.5, 1 is the most"
                break
            end = more
        return words[:end], words[end:]

    def _word(self, at: int) -> str:
        return self._words[at] if at < len(self._words) else ""

    def _expression(self, at: int) -> int | None:
        end = self._operand(at)
        while end and self._word(end) in _OPERATORS and (more := self._operand(end + 1)):
            if self._word(end) == ":" and "?" not in self._words[at:end]:
                break
            if self._word(end) == "-" and self._word(more).isidentifier():  # a dash, as in "0.5 - 1 is the most"
                break
            end = more
        return end

    def _operand(self, at: int) -> int | None:
        while self._word(at) in _SIGNS:
            at += 1
        word, end = self._word(at), None
        if word == "(":
            end = self._closed(at)
        elif _NUMBER.fullmatch(word) or word in self._known:
            end = at + 1
        elif shape_of(word) and self._word(at + 1) == "[" and (sized := self._closed(at + 1)):
            end = self._closed(sized) if self._word(sized) == "(" else None
        elif word.isidentifier() and self._word(at + 1) == "(":
            is_call = at == 0 or shape_of(word) or not self._tokens[at + 1].spaced
            end = self._closed(at + 1) if is_call else None
        while end and self._word(end) == "." and self._word(end + 1) and not self._tokens[end + 1].spaced:
            end += 2
        return end

    def _closed(self, at: int) -> int | None:
        depth = 0
        for end, word in enumerate(self._words[at:], at + 1):
            depth += (word in "([{") - (word in ")]}")
            if depth == 0:
                return end
        return None
