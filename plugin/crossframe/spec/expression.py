"""Expressions and templates: a little arithmetic on the time and on other nodes' values."""

from __future__ import annotations

import ast
import functools
import math
import re
import string
from collections.abc import Callable, Collection, Mapping
from types import CodeType
from typing import Any

import numpy as np

from ..errors import PipelineError, suggest
from ..node.params import Animated

Values = Mapping[str, Any]
"""For each link, this frame's number, text or NumPy array."""


def _clamp(x: Any, low: float = 0, high: float = 1) -> Any:
    return np.clip(x, low, high) if isinstance(x, np.ndarray) else min(max(x, low), high)


def smooth(x: float) -> float:
    return x * x * (3 - 2 * x)


_FROM_MATH = "sin cos tan asin acos atan atan2 sqrt exp log log2 pow floor ceil radians"
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: function for name, function in vars(math).items() if name in _FROM_MATH.split()},
    **{function.__name__: function for function in (abs, min, max, round, len, sum)},
    "clamp": _clamp,
    "fract": lambda x: x % 1,
    "mix": lambda a, b, x: a + (b - a) * x,
    "smoothstep": lambda low, high, x: smooth(_clamp((x - low) / (high - low))),
}
_NAMES = {"time": 0.0, "frame": 0, "pi": math.pi, "tau": math.tau}
_GLOBALS = {"__builtins__": {}, **_FUNCTIONS}
_PLAIN = (
    *(ast.Constant, ast.Name, ast.Load, ast.Call, ast.Subscript, ast.IfExp, ast.Compare, ast.cmpop),
    *(ast.UnaryOp, ast.USub, ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod),
)


def as_parameter(value: Any) -> Any:
    """Plain lists in place of arrays, with each float marked as `Animated`."""
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, list):
        return [as_parameter(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"it gives {value!r}, which is no number")
    return Animated(value) if isinstance(value, float) else value


class _LinkFinder(ast.NodeTransformer):
    """Makes one name of `find.gain`, and lists the names that are links. `a[0, 1]` becomes `a[0][1]`."""

    def __init__(self, nodes: Collection[str]) -> None:
        self.links: dict[str, None] = {}
        self._nodes = nodes

    def visit_Call(self, call: ast.Call) -> ast.AST:
        return ast.Call(call.func, [self.visit(argument) for argument in call.args], call.keywords)

    def visit_Name(self, name: ast.Name) -> ast.AST:
        if name.id in self._nodes and name.id not in _NAMES:
            self.links[name.id] = None
        return name

    def visit_Attribute(self, attribute: ast.Attribute) -> ast.AST:
        head = getattr(attribute.value, "id", None)
        if head not in self._nodes or (head in _NAMES and hasattr(_NAMES[head], attribute.attr)):
            return self.generic_visit(attribute)
        self.links[link := f"{head}.{attribute.attr}"] = None
        return ast.Name(link, ast.Load())

    def visit_Subscript(self, subscript: ast.Subscript) -> ast.AST:
        tree = self.visit(subscript.value)
        for index in subscript.slice.elts if isinstance(subscript.slice, ast.Tuple) else [subscript.slice]:
            if isinstance(index, ast.Slice) and isinstance(subscript.slice, ast.Tuple):
                raise SyntaxError("a slice cannot stand beside another index")
            tree = ast.Subscript(tree, self.visit(index), ast.Load())
        return tree


class Expression:
    """`nodes` are the names in the file. `links` are the outputs of those that it reads."""

    def __init__(self, text: str, nodes: Collection[str]) -> None:
        import simpleeval

        self._text, self._nodes, self._names = text, nodes, dict[str, Any](_NAMES)
        operators = simpleeval.DEFAULT_OPERATORS | {
            ast.Mult: _or_for_arrays(simpleeval.safe_mult, np.multiply),
            ast.Add: _or_for_arrays(simpleeval.safe_add, np.add),
            ast.Pow: _or_for_arrays(simpleeval.safe_power, np.float_power),
        }
        evaluator = simpleeval.SimpleEval(operators, _FUNCTIONS, self._names)
        finder = _LinkFinder(nodes)
        try:
            # Python's ^ is an exclusive or, by which frame^2 would be a wrong number and no error.
            tree = finder.visit(evaluator.parse(text.replace("^", "**")))
        except (simpleeval.InvalidExpression, SyntaxError, ValueError, RecursionError) as error:
            raise PipelineError(f"the expression {text!r} fails at frame 0: {error}") from None
        self.links = tuple(finder.links)
        code, self._library = _compiled(tree, [*_NAMES, *self.links]), simpleeval
        self._evaluate = np.errstate(all="ignore")(
            functools.partial(eval, code, _GLOBALS, self._names)
            if code
            else functools.partial(evaluator.eval, text, tree)
        )

    def __call__(self, seconds: float, index: int, values: Values) -> Any:
        value = self.evaluate(seconds, index, values)
        if isinstance(value, float) and math.isfinite(value):
            return Animated(value)
        try:
            if not isinstance(value, int | float | np.ndarray | np.generic) and not (self.links and type(value) is str):
                raise ValueError(f"it gives {value!r:.40}, which is no number")
            return as_parameter(float(value) if type(value) is int else value)
        except (ValueError, OverflowError) as error:
            raise self._failure(index, error) from error

    def evaluate(self, seconds: float, index: int, values: Values) -> Any:
        simpleeval, names = self._library, self._names
        for link in self.links:
            names[link] = values[link]
        names["time"], names["frame"] = seconds, index
        try:
            return self._evaluate()
        except (simpleeval.NameNotDefined, simpleeval.FunctionNotDefined) as error:
            name = getattr(error, "name", None) or error.func_name
            fix = suggest(name, [*_NAMES, *_FUNCTIONS, *self._nodes])
            raise PipelineError(f"unknown name '{name}' in {self._text!r}", fix=fix) from None
        except (
            simpleeval.InvalidExpression,
            ArithmeticError,
            ValueError,
            TypeError,
            LookupError,
            RecursionError,
        ) as error:
            raise self._failure(index, error) from error

    def _failure(self, index: int, error: Exception) -> PipelineError:
        fix = None
        if self.links and isinstance(error, IndexError):
            fix = f"Check its shape. Where rows may be missing, write: ... if len({self.links[0]}) else 0."
        return PipelineError(f"the expression {self._text!r} fails at frame {index}: {error}", fix=fix)


def _compiled(tree: Any, names: Collection[str]) -> CodeType | None:
    """Plain arithmetic on known names needs none of simpleeval's guards, and as Python's own code is far quicker."""
    if not isinstance(tree, ast.Expr):
        return None
    called = {node.func for node in ast.walk(tree) if isinstance(node, ast.Call)}
    for node in ast.walk(tree.value):
        is_unknown = isinstance(node, ast.Name) and (node.id in names) == (node in called)
        is_unknown |= node in called and getattr(node, "id", None) not in _FUNCTIONS
        if is_unknown or not isinstance(node, _PLAIN) or type(getattr(node, "value", None)) in (str, bytes):
            return None
    return compile(ast.fix_missing_locations(ast.Expression(tree.value)), "<expression>", "eval")


def _or_for_arrays(plain: Callable[..., Any], for_arrays: Callable[..., Any]) -> Callable[..., Any]:
    """simpleeval guards against long strings by operands' lengths, which misjudges an array."""
    return lambda a, b: (for_arrays if isinstance(a, np.ndarray) or isinstance(b, np.ndarray) else plain)(a, b)


class Template:
    """Text with an expression in each pair of braces, formatted as Python would. A value is never expanded again."""

    def __init__(self, text: str, nodes: Collection[str]) -> None:
        self._text = text
        try:
            pieces = list(string.Formatter().parse(text))
        except ValueError as error:
            raise PipelineError(f"the template {text!r} is wrong: {error}", fix="Write a brace as {{ or }}.") from None
        if any(conversion or re.search(r"\d{4}|[{}]", format or "") for _, _, format, conversion in pieces):
            raise PipelineError(f"the template {text!r} has a wrong format", fix="Write, for example, {find.gain:.2f}.")
        self._pieces = [
            (words, None if field is None else Expression(field, nodes), format or "")
            for words, field, format, _ in pieces
        ]
        self.links = tuple({link: None for _, field, _ in self._pieces if field for link in field.links})

    def __call__(self, seconds: float, index: int, values: Values) -> str:
        try:
            return "".join(
                words + (_formatted(field.evaluate(seconds, index, values), format) if field else "")
                for words, field, format in self._pieces
            )
        except (ValueError, TypeError, OverflowError) as error:
            raise PipelineError(f"the template {self._text!r} fails at frame {index}: {error}") from None


def _formatted(value: Any, spec: str) -> str:
    if isinstance(value, np.ndarray) and value.ndim:
        return ", ".join(_formatted(item, spec) for item in value)
    return format(value, spec or "g" * isinstance(value, float))
