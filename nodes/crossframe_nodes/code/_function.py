"""Calling a user's function or class, as the `python` node, a kernel's `cpu:` and a mesh's `deform:` all do."""

from __future__ import annotations

import inspect
import types
import typing
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field, create_model

from crossframe import (
    FORMATS,
    AnyPath,
    Array,
    CrossframeWarning,
    Frame,
    Lender,
    NodeContext,
    NodeError,
    UserCode,
    as_array,
    convert,
    format_for,
    store,
    suggest,
    users_code,
)

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
_FAR_OVER_WHITE = 8


def input_order(ctx: NodeContext, arguments: Sequence[str]) -> list[int]:
    """Which input each argument gets: the one of its own name in an `inputs:` mapping, else the next that is left."""
    names = ctx.input_names
    unnamed = (index for index, name in enumerate(names) if name not in arguments[: len(names)])
    return [
        names.index(argument) if argument in names else next(unnamed)
        for argument in [*arguments, *[None] * len(names)][: len(names)]
    ]


def _with_our_paths(kind: Any) -> Any:
    """`Path`, also in `Path | None` and `list[Path]`, is relative to the pipeline file."""
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if origin not in (types.UnionType, typing.Union, list, tuple, dict, Sequence) or not parts:
        return AnyPath if kind is Path else kind
    return (typing.Union if origin is types.UnionType else origin)[tuple(map(_with_our_paths, parts))]


class UserFunction:
    """Made in `describe`, where it checks `params` against the signature, which starts with `count` arrays.

    Errors point at the keys `key` and `params`, which stand `under` these others in the node.
    """

    def __init__(
        self,
        ctx: NodeContext,
        code: UserCode,
        key: str,
        params: Mapping[str, Any],
        count: int,
        under: tuple[str | int, ...] = (),
    ) -> None:
        self._ctx = ctx
        self._under = under
        self._name = f"{code.name}()"
        self._target = code.load(ctx.name)
        self.stateful = not inspect.isroutine(self._target)
        named = self._parameters_after_inputs(key, count)
        self._wants_frame = any(parameter.name == "frame" for parameter in named)
        fields: dict[str, Any] = {
            f"field_{index}": (
                self._type_of(parameter),
                Field(... if parameter.default is parameter.empty else None, alias=parameter.name),
            )
            for index, parameter in enumerate(named)
            if parameter.name != "frame" and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        }
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in named)
        if not takes_any:
            self._require(named, params)
        config = ConfigDict(extra="allow" if takes_any else "forbid", arbitrary_types_allowed=True)
        self._model = create_model(code.name, __config__=config, **fields)
        self._bind(params)

    def _require(self, named: Sequence[inspect.Parameter], params: Mapping[str, Any]) -> None:
        """Explain the two mistakes that would otherwise read as a missing or an unknown key."""
        known = {parameter.name for parameter in named}
        if inspect.isclass(self._target):
            for name in params.keys() & inspect.signature(self._target).parameters.keys() - known:
                fix = "The class is made with no arguments: move the parameter to __call__."
                raise self._ctx.error(f"'{name}' is a parameter of __init__", *self._under, "params", name, fix=fix)
        for each in named if known.issuperset(params) else ():
            if each.default is each.empty and each.kind != each.VAR_POSITIONAL and each.name not in (*params, "frame"):
                raise self._ctx.error(
                    f"the argument '{each.name}' is missing from the call to {self._name}",
                    *self._under,
                    "params",
                    fix="Give it under `params:`, or link one more input. A parameter named `frame` has the time.",
                )

    def _parameters_after_inputs(self, key: str, count: int) -> list[inspect.Parameter]:
        is_class = inspect.isclass(self._target)
        if is_class and not any("__call__" in vars(base) for base in self._target.__mro__):
            raise self._ctx.error(f"the class {self._target.__name__} has no __call__", *self._under, key)
        function = self._target.__call__ if is_class else self._target
        self._globals = getattr(inspect.unwrap(function), "__globals__", {})
        if inspect.isgeneratorfunction(function) or inspect.iscoroutinefunction(function):
            fix = "It is called once for each frame, and returns that frame. A class can keep state."
            raise self._ctx.error(f"{self._name} cannot be async or use `yield`", *self._under, key, fix=fix)
        self._array_names: list[str] = []
        try:
            parameters = list(inspect.signature(function).parameters.values())[is_class:]
        except ValueError:  # a function written in C
            return []
        positional = [parameter for parameter in parameters if parameter.kind in _POSITIONAL]
        if len(positional) < count and not any(parameter.kind is parameter.VAR_POSITIONAL for parameter in parameters):
            raise self._ctx.error(
                f"{self._name} takes {len(positional)} arguments, but the node has {count} inputs", *self._under, key
            )
        self._array_names = [parameter.name for parameter in positional[:count]]
        return [parameter for parameter in parameters if parameter not in positional[:count]]

    def _type_of(self, parameter: inspect.Parameter) -> Any:
        kind = parameter.annotation
        if isinstance(kind, str):
            try:
                kind = eval(kind, self._globals)
            except (NameError, AttributeError, SyntaxError):  # imported only for a type checker
                return Any
        if kind is parameter.empty:
            return type(parameter.default) if isinstance(parameter.default, str | bool) else Any
        return _with_our_paths(kind)

    def _bind(self, params: Mapping[str, Any]) -> None:
        checked = self._ctx.check(self._model, params, *self._under, "params")
        given = {
            field.alias or name: getattr(checked, name)
            for name, field in self._model.model_fields.items()
            if field.alias in params
        }
        self._params, self._keywords = params, {**given, **(checked.model_extra or {})}

    def start(self) -> None:
        """Make the class's instance, if it is a class. Call this in `setup`."""
        self._lender = Lender(self._ctx.machine, self._name)
        with users_code(NodeError, self._name):
            self._call: Any = self._target() if inspect.isclass(self._target) else self._target

    def call(
        self, frame: Frame, params: Mapping[str, Any], arrays: Sequence[Array], use_result: Callable[[Any], None]
    ) -> None:
        """Lend it the arrays. See `Lender.call`."""
        if params is not self._params:
            self._bind(params)
        keywords = {**self._keywords, "frame": frame} if self._wants_frame else self._keywords
        self._lender.call(self._call, arrays, keywords, use_result)


class Function(UserFunction):
    """A function from the node's input frames to its output frames."""

    def __init__(
        self, ctx: NodeContext, code: UserCode, key: str, params: Mapping[str, Any], input_format: str | None
    ) -> None:
        super().__init__(ctx, code, key, params, len(ctx.inputs))
        self._formats = [
            FORMATS[input_format] if input_format else format_for("float32", image.format.channels)
            for image in ctx.inputs
        ]
        order = input_order(ctx, self._array_names)
        self._reorder = None if order == sorted(order) else order
        self._reviewed = False

    def run(
        self, frame: Frame, params: Mapping[str, Any], inputs: Sequence[Array], outputs: Mapping[str, Array]
    ) -> None:
        """`outputs` has the one key "" unless the function returns a dict."""
        arrays = [
            array if sole and image.format is format else convert(array, format)
            for array, image, format, sole in zip(
                inputs, self._ctx.inputs, self._formats, self._ctx.sole_reader, strict=True
            )
        ]
        if self._reorder:
            arrays = [arrays[index] for index in self._reorder]
        self.call(frame, params, arrays, lambda result: self._store(result, arrays, outputs))

    def _store(self, result: Any, arrays: Sequence[Array], outputs: Mapping[str, Array]) -> None:
        if "" in outputs:
            if isinstance(result, Mapping):
                raise NodeError(
                    f"{self._name} returned a dict",
                    fix=f"Declare `outputs: [{', '.join(map(str, result))}]` on the node.",
                )
            if result is None and not arrays:
                raise NodeError(f"{self._name} returned nothing, and has no input to change in place")
            result = {"": arrays[0] if result is None else result}
        elif outputs and not isinstance(result, Mapping):
            raise NodeError(f"{self._name} must return a dict with the keys {', '.join(outputs)}")
        for name, target in outputs.items():
            if name not in result:
                raise NodeError(f"{self._name} returned no '{name}'", fix=suggest(name, map(str, result), "keys"))
            if not hasattr(result[name], "__dlpack__"):
                raise NodeError(
                    f"{self._name} returned a {type(result[name]).__name__}", fix="Return an array or a tensor."
                )
            store(target, result[name])
            if not self._reviewed:
                self._review(as_array(result[name]), target)
        self._reviewed = True

    def _review(self, result: Array, target: Array) -> None:
        """Warn of a first frame that was stored by the rules, and is surely not what was meant."""
        if result.dtype.kind == "f" and target.dtype.kind == "u" and (result > _FAR_OVER_WHITE).mean() > 0.5:
            cause = f"{self._name} returned floats up to {float(result.max()):g}, which are clipped to 1"
            fix = "Divide by 255, or return uint8. To keep such values, set `format: rgba32f`."
        elif target.ndim == 2 and result.ndim == 3 and (result[..., :3] != result[..., :1]).any():
            cause = f"{self._name} returned colour, but the node has one channel, and keeps only red"
            fix = "Set `format: rgba8` on the node."
        else:
            return
        warnings.warn(str(self._ctx.error(cause, fix=fix)), CrossframeWarning, stacklevel=1)
