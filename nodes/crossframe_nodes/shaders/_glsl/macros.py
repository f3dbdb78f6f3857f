"""Defining and expanding macros."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .tokens import Token, words_of

MAX_TOKENS = 500_000
_MAX_DEPTH = 100


@dataclass(frozen=True)
class Macro:
    parameters: list[str] | None
    body: list[str]


class Macros(dict[str, Macro]):
    """What comes out of a macro stands on the line of its call."""

    _spent = 0

    def spend(self, count: int, at: Token) -> None:
        self._spent += count
        if self._spent > MAX_TOKENS:
            raise at.error(f"with its macros and includes the shader passes the limit of {MAX_TOKENS} tokens")

    def define(self, directive: Token, tokens: Sequence[Token]) -> None:
        words = [token.text for token in tokens]
        if not words or not words[0].isidentifier():
            raise directive.error("#define needs a name")
        if words[1:2] == ["("] and not tokens[1].spaced:
            if ")" not in words:
                raise directive.error(f"the parameters of the macro '{words[0]}' are never closed")
            end = words.index(")")
            self[words[0]] = Macro(words[2:end:2], words[end + 1 :])
        else:
            self[words[0]] = Macro(None, words[1:])

    def expand(self, tokens: Sequence[Token], depth: int = 0) -> list[Token]:
        done: list[Token] = []
        left = list(reversed(tokens))
        while left:
            token = left.pop()
            macro = self.get(token.text)
            if token.text == "__LINE__":
                done.append(Token(str(token.line), token.file, token.line))
            elif macro is None or token.text in token.hidden:
                done.append(token)
            elif depth > _MAX_DEPTH or len(token.hidden) > _MAX_DEPTH:
                raise token.error(f"macros are nested more than {_MAX_DEPTH} deep")
            elif macro.parameters is None:
                left += reversed(self._body(token, macro, {}, token.hidden, depth))
            elif left and left[-1].text == "(":
                arguments, last = self._arguments(token, macro.parameters, left)
                left += reversed(self._body(token, macro, arguments, token.hidden & last.hidden, depth))
            else:
                done.append(token)
        return done

    def _arguments(self, call: Token, names: list[str], left: list[Token]) -> tuple[dict[str, list[Token]], Token]:
        """Take a call's arguments, and its closing bracket, off `left`."""
        left.pop()
        arguments: list[list[Token]] = [[]]
        depth = 0
        while left:
            token = left.pop()
            depth += (token.text == "(") - (token.text == ")")
            if depth < 0:
                if len(arguments) != len(names) and (names or arguments != [[]]):
                    raise call.error(f"the macro '{call.text}' takes {len(names)} arguments, not {len(arguments)}")
                return dict(zip(names, arguments, strict=False)), token
            if token.text == "," and not depth:
                arguments.append([])
            else:
                arguments[-1].append(token)
        raise call.error(f"this call of the macro '{call.text}' is never closed")

    def _body(
        self, call: Token, macro: Macro, arguments: dict[str, list[Token]], hidden: frozenset[str], depth: int
    ) -> list[Token]:
        hidden |= {call.text}
        self.spend(len(macro.body) + 4, call)
        expanded: dict[str, list[Token]] = {}
        result: list[Token] = []
        body = ["", *macro.body, ""]
        for before, word, after in zip(body, body[1:], body[2:], strict=False):
            if word == "##":
                continue
            if word not in arguments and before != "##":
                result.append(Token(word, call.file, call.line, hidden=hidden))
                continue
            if word not in arguments:
                part = [Token(word, call.file, call.line)]
            elif "##" in (before, after):
                part = arguments[word] or [Token("", call.file, call.line)]
            else:
                if word not in expanded:
                    expanded[word] = self.expand(arguments[word], depth + 1)
                part = expanded[word]
            if before == "##" and result:
                joined = words_of(result.pop().text + part[0].text) or [""]
                part = [*(Token(text, call.file, call.line) for text in joined), *part[1:]]
            self.spend(len(part), call)
            result += [Token(t.text, t.file, t.line, True, t.comment, t.hidden | hidden) for t in part]
        return [token for token in result if token.text]
