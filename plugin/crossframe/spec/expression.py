"""Expressions and templates: a little arithmetic on the time and on other nodes' values."""

from __future__ import annotations

import ast
import functools
import math
import re
import string
from collections.abc import Collection, Sequence
from fractions import Fraction
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np

from ..errors import PipelineError, suggest
from ..limits import MAX_CURVE_STEPS, MAX_EXPRESSION, MAX_FILE_BYTES
from ..node.params import Animated, FilledText
from ..node.units import Extent, Length
from .arithmetic import FUNCTIONS, bounded, evaluator, noise
from .names import DURATION, Curve, Names, Passed, Values

_NAMES = {"time": 0.0, "frame": 0, "pi": math.pi, "tau": math.tau}
OWN_NAMES = frozenset(_NAMES)
"""These never stand for a node."""
MEASURES = frozenset({"width", "height", "duration"})
"""A node or a variable of the same name wins over these."""
_STAND_IN = Extent(1280, 720, Fraction(30), 10.0)
_PLAIN = (
    *(ast.Constant, ast.Name, ast.Load, ast.Call, ast.Subscript, ast.IfExp, ast.Compare, ast.cmpop),
    *(ast.UnaryOp, ast.USub, ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod),
)
_WRITTEN = (str, list, tuple, Length)
"""What a variable may hold, other than a number."""
_WRONG_FORMAT = re.compile(r"\d{4}|[{}]")
_CARET_OR_TEXT = re.compile(r"""\^|\bf(?:'[^']*'|"[^"]*")|('[^']*'|"[^"]*")""")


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

    def __init__(self, names: Names) -> None:
        self.links: dict[str, None] = {}
        self.others: dict[str, None] = {}
        self._nodes, self._variables = names.nodes, names.variables

    def visit_Call(self, call: ast.Call) -> ast.AST:
        if isinstance(call.func, ast.Attribute):
            owner = call.func.value
            if isinstance(owner, ast.Name) and owner.id not in (*self._nodes, *self._variables, *_NAMES):  # math.sin
                raise SyntaxError(f"`.{call.func.attr}()` cannot be called: functions stand alone, as in max(x)")
            call.func.value = self.visit(owner)
        elif getattr(call.func, "id", None) == noise.__name__ and not call.args:
            call.args = [ast.Name("time", ast.Load())]
        return ast.Call(call.func, [self.visit(argument) for argument in call.args], call.keywords)

    def visit_Name(self, name: ast.Name) -> ast.AST:
        is_link = name.id in self._nodes and name.id not in _NAMES and name.id not in self._variables
        (self.links if is_link else self.others)[name.id] = None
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


def _parse(text: str) -> ast.Expr:
    """The whole text as one expression."""
    # Python's ^ is an exclusive or, by which frame^2 would be a wrong number and no error.
    statements = ast.parse(_CARET_OR_TEXT.sub(lambda match: match[1] or match[0].replace("^", "**"), text.strip())).body
    if any(isinstance(each, ast.Assign | ast.AugAssign | ast.AnnAssign) for each in statements):
        cause, fix = "is an assignment", "Write only the value. To compare, write ==."
    elif len(statements) > 1:
        cause, fix = "is several statements", "Write one. To go on over several lines, put brackets round it."
    elif not statements or not isinstance(statements[0], ast.Expr):
        cause, fix = "gives no value", "Write one, as in `1 if frame < 30 else 0`."
    elif isinstance(statements[0].value, ast.Tuple | ast.List):
        cause, fix = "is a list", "Decimals take a point. In a list each number has its own: [{expr: time}, 0]."
    else:
        return statements[0]
    raise PipelineError(f"the expression {text!r} {cause}", fix=fix)


def _refuse_wide_formats(tree: ast.AST) -> None:
    for node in ast.walk(tree):
        spec = node.format_spec if isinstance(node, ast.FormattedValue) else None
        if spec and _WRONG_FORMAT.search(ast.unparse(spec)):
            raise ValueError("a format is wrong")


class Expression:
    """Without an `extent`, `width`, `height` and `duration` have stand-ins."""

    def __init__(self, text: str, names: Names, extent: Extent | None = None) -> None:
        import simpleeval

        if len(text) > MAX_EXPRESSION:
            raise PipelineError(f"an expression may have at most {MAX_EXPRESSION} characters, not {len(text)}")
        self._text, self._known, self._library = text, names, simpleeval
        finder = _LinkFinder(names)
        try:
            self._tree = finder.visit(_parse(text))
            _refuse_wide_formats(self._tree)
            self.variables = {name: names.variables[name] for name in finder.others if name in names.variables}
            own = frozenset(finder.others.keys() & {"time", "frame", *MEASURES} - self.variables.keys())
            self._code = _compiled(self._tree, [*_NAMES, *own, *self.variables, *finder.links])
        except (RecursionError, MemoryError):  # which is how Python's parser says so
            raise PipelineError(f"the expression {text!r:.60} is nested too deeply") from None
        except (SyntaxError, ValueError) as error:
            fix = "An expression takes a variable's bare name, with no ${ }." if "${" in text else None
            cause = f"the expression {text!r} fails at frame 0: {getattr(error, 'msg', error)}"
            raise PipelineError(cause, fix=fix) from None
        measures = {name: getattr(extent or _STAND_IN, name) for name in own & MEASURES}
        self._names: dict[str, Any] = {**_NAMES, **measures, **self.variables}
        self._own, self._links = own, {link: names.resolve(link) for link in finder.links}
        self._passed = {name: it.curve(extent) for name, it in self.variables.items() if isinstance(it, Passed)}
        self.links, self.uses, self.steps = _joined([*self._passed.values()], tuple(self._links.values()), own)
        self.variables |= {name: (dict(names.variables[name]), it.variables) for name, it in self._passed.items()}
        self._needs_guards = any(isinstance(self._names[name], str | list | Passed) for name in self.variables)
        functions: dict[str, Any] = {**FUNCTIONS, "noise": functools.partial(noise, names.seed)}
        self._globals, self._evaluator = {"__builtins__": {}, **functions}, evaluator(self._names, functions)

    @np.errstate(all="ignore")
    def _evaluate(self, has_text: bool) -> Any:
        if self._code and not has_text:
            return eval(self._code, self._globals, self._names)
        return self._evaluator.eval(self._text, self._tree)

    def __call__(self, seconds: float, index: int, values: Values) -> Any:
        value = self.evaluate(seconds, index, values)
        if isinstance(value, float) and math.isfinite(value):
            return Animated(value)
        try:
            is_read = bool(self.links and type(value) is str) or bool(self.variables and isinstance(value, _WRITTEN))
            if not isinstance(value, int | float | np.ndarray | np.generic) and not is_read:
                raise ValueError(f"it gives {value!r:.40}, which is no number")
            return as_parameter(float(value) if type(value) is int else bounded(value, self._names))
        except (ValueError, OverflowError) as error:
            raise self._failure(index, error) from error

    def evaluate(self, seconds: float, index: int, values: Values) -> Any:
        simpleeval, names, own = self._library, self._names, self._own
        has_text = self._needs_guards
        for name, link in self._links.items():
            value = names[name] = values[link]
            has_text = has_text or type(value) is str or (type(value) is np.ndarray and value.dtype.kind == "U")
        for name, curve in self._passed.items():
            names[name] = curve(seconds, index, values)
        if "time" in own:
            names["time"] = seconds
        if "frame" in own:
            names["frame"] = index
        if "duration" in own:
            names["duration"] = values.get(DURATION, names["duration"])
            if names["duration"] is None:
                fix = "It is the length of the node's input, or else `frames:` at the top of the file."
                raise PipelineError(f"{self._text!r} needs a `duration`, but nothing sets a length", fix=fix)
        try:
            return self._evaluate(has_text)
        except (simpleeval.NameNotDefined, simpleeval.FunctionNotDefined) as error:
            name = getattr(error, "name", None) or error.func_name
            fix = suggest(
                name, [*_NAMES, *MEASURES, *self._evaluator.functions, *self._known.nodes, *self._known.variables]
            )
            raise PipelineError(f"unknown name '{name}' in {self._text!r}", fix=fix) from None
        except (
            simpleeval.InvalidExpression,
            ArithmeticError,
            ValueError,
            TypeError,
            LookupError,
            RecursionError,
            MemoryError,
        ) as error:
            raise self._failure(index, error) from error

    def _failure(self, index: int, error: Exception) -> PipelineError:
        fix = None
        if self.links and isinstance(error, IndexError):
            fix = f"Check its shape. Where rows may be missing, write: ... if len({self.links[0]}) else 0."
        return PipelineError(f"the expression {self._text!r} fails at frame {index}: {error}", fix=fix)


def _joined(
    curves: Sequence[Curve], links: tuple[str, ...] = (), uses: frozenset[str] = frozenset()
) -> tuple[tuple[str, ...], frozenset[str], int]:
    """The `links`, `uses` and `steps` of a curve that reads these others."""
    if (steps := 1 + sum(curve.steps for curve in curves)) > MAX_CURVE_STEPS + len(curves):
        raise PipelineError(f"this value depends on more than {MAX_CURVE_STEPS} animations, which is the limit")
    links = tuple(dict.fromkeys([*links, *(link for curve in curves for link in curve.links)]))
    return links, uses.union(*(curve.uses for curve in curves)), steps


def _compiled(tree: ast.Expr, names: Collection[str]) -> CodeType | None:
    """Plain arithmetic on known numbers needs none of the guards, and as Python's own code is far quicker."""
    called = {node.func for node in ast.walk(tree) if isinstance(node, ast.Call)}
    for node in ast.walk(tree.value):
        is_unknown = isinstance(node, ast.Name) and (node.id in names) == (node in called)
        is_unknown |= node in called and getattr(node, "id", None) not in (*FUNCTIONS, noise.__name__)
        if is_unknown or not isinstance(node, _PLAIN) or type(getattr(node, "value", None)) in (str, bytes):
            return None
    return compile(ast.fix_missing_locations(ast.Expression(tree.value)), "<expression>", "eval")


class Template:
    """Text with an expression in each pair of braces, formatted as Python would. A value is never expanded again."""

    def __init__(self, text: str, names: Names, extent: Extent | None = None) -> None:
        self._text = text
        try:
            pieces = list(string.Formatter().parse(text))
        except ValueError as error:
            raise PipelineError(f"the template {text!r} is wrong: {error}", fix="Write a brace as {{ or }}.") from None
        if any(conversion or _WRONG_FORMAT.search(format or "") for _, _, format, conversion in pieces):
            raise PipelineError(f"the template {text!r} has a wrong format", fix="Write, for example, {find.gain:.2f}.")
        if sum(len(field or "") for _, field, _, _ in pieces) > MAX_EXPRESSION:
            raise PipelineError(f"a template's expressions may have at most {MAX_EXPRESSION} characters together")
        self._pieces = [
            (words, None if field is None else Expression(field, names, extent), format or "")
            for words, field, format, _ in pieces
        ]
        fields = [field for _, field, _ in self._pieces if field]
        self.links, self.uses, self.steps = _joined(fields)
        self.variables = {name: value for field in fields for name, value in field.variables.items()}

    def __call__(self, seconds: float, index: int, values: Values) -> str:
        text = ""
        try:
            for words, field, format in self._pieces:
                text += words
                if field:
                    text += _formatted(bounded(field.evaluate(seconds, index, values), field._names), format)
                if len(text) > MAX_FILE_BYTES:
                    raise OverflowError(f"it gives more than {MAX_FILE_BYTES} characters, the limit")
        except (ValueError, TypeError, OverflowError) as error:
            raise PipelineError(f"the template {self._text!r} fails at frame {index}: {error}") from None
        return text

    def filled(self, folder: Path) -> FilledText:
        """Its one text, where it is steady, marked as `${...}` would leave it."""
        parts = [(words, field and field.evaluate(0.0, 0, {}), format) for words, field, format in self._pieces]
        if len(parts) == 1 and isinstance(parts[0][1], FilledText) and not parts[0][0] + parts[0][2]:
            return parts[0][1]
        text = self(0.0, 0, {})
        masked = (words + "_" * len("" if it is None else _formatted(it, format)) for words, it, format in parts)
        return FilledText.of(text, folder, "".join(masked))


def _formatted(value: Any, spec: str) -> str:
    if callable(value):
        raise TypeError("a function needs brackets after it, as in sin(time)")
    if isinstance(value, list) or (isinstance(value, np.ndarray) and value.ndim):
        return ", ".join(_formatted(item, spec) for item in value)
    return format(value, spec or "g" * isinstance(value, float))
