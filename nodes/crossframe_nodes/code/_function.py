"""Calling a user's function or class, as the `python` node, a kernel's `cpu:` and a mesh's `deform:` all do."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field, create_model

from crossframe import (
    FORMATS,
    AnyPath,
    Array,
    Frame,
    Lender,
    NodeContext,
    NodeError,
    UserCode,
    convert,
    format_for,
    store,
    suggest,
    users_code,
)

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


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
        config = ConfigDict(extra="allow" if takes_any else "forbid", arbitrary_types_allowed=True)
        self._model = create_model(code.name, __config__=config, **fields)
        self._bind(params)

    def _parameters_after_inputs(self, key: str, count: int) -> list[inspect.Parameter]:
        is_class = inspect.isclass(self._target)
        if is_class and not any("__call__" in vars(base) for base in self._target.__mro__):
            raise self._ctx.error(f"the class {self._target.__name__} has no __call__", *self._under, key)
        function = self._target.__call__ if is_class else self._target
        self._globals = getattr(inspect.unwrap(function), "__globals__", {})
        try:
            parameters = list(inspect.signature(function).parameters.values())[is_class:]
        except ValueError:  # a function written in C
            return []
        positional = [parameter for parameter in parameters if parameter.kind in _POSITIONAL]
        if len(positional) < count and not any(parameter.kind is parameter.VAR_POSITIONAL for parameter in parameters):
            raise self._ctx.error(
                f"{self._name} takes {len(positional)} arguments, but the node has {count} inputs", *self._under, key
            )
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
        return AnyPath if kind is Path else kind

    def _bind(self, params: Mapping[str, Any]) -> None:
        checked = self._ctx.check(self._model, params, *self._under, "params")
        given = {
            field.alias or name: getattr(checked, name)
            for name, field in self._model.model_fields.items()
            if field.alias in params
        }
        self._params, self._keywords = params, {**given, **(checked.model_extra or {})}

    def start(self) -> None:
        """In `setup`."""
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
