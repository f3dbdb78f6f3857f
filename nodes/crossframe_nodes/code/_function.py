"""Calling a user's function or class, as the `python` node, a kernel's `cpu:` and a mesh's `deform:` all do."""

from __future__ import annotations

import contextlib
import inspect
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, TypeAdapter, create_model

from crossframe import Animated, AnyPath, Array, Frame, Lender, NodeContext, NodeError, UserCode, users_code

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


def input_order(ctx: NodeContext, arguments: Sequence[str]) -> list[int]:
    """Which input each argument gets: the one of its own name in an `inputs:` mapping, else the next that is left."""
    return matching_order(ctx.input_names, arguments)


def matching_order(names: Sequence[str], arguments: Sequence[str]) -> list[int]:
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
        *,
        batched: bool = False,
        pure: bool = False,
    ) -> None:
        self._ctx, self._code, self._under = ctx, code, under
        self._name = f"{code.name}()"
        self._target = code.load(ctx.name)
        self._frame_name = "frames" if batched else "frame"
        named = self._parameters_after_inputs(key, count)
        self._wants_frame = any(parameter.name == self._frame_name for parameter in named)
        if batched and any(parameter.name == "frame" for parameter in named):
            raise ctx.error(
                "a batch has no one `frame`", *under, key, fix="Name the parameter `frames`: it gets their list."
            )
        named = [parameter for parameter in named if parameter.name != self._frame_name]
        self._for_init = self._init_parameters()
        self._is_closed = inspect.isclass(self._target) and (batched or bool(self._for_init))
        self._is_kept = self._is_closed and not under and (pure or ctx.history == 0)
        self.stateful = not (inspect.isroutine(self._target) or self._is_kept or pure)
        self._for_call = {parameter.name for parameter in named}
        from_params = [each for each in self._for_init if each.name != "device" or "device" in params]
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in named)
        self._require([*named, *from_params] if not takes_any else from_params, params, takes_any)
        self._model = self._params_model([*named, *from_params], takes_any)
        self._named = [each for each in (*named, *from_params) if each.kind not in _VARIADIC]
        self._started = False
        self._bind(params)

    def schema(self) -> dict[str, dict[str, Any]]:
        """Each parameter's JSON Schema, from its annotation and its default."""
        return {each.name: _schema(self._type_of(each), each.default) for each in self._named}

    def _init_parameters(self) -> list[inspect.Parameter]:
        """Those of a class's `__init__` that have no default."""
        parameters: Any = ()
        with contextlib.suppress(ValueError):  # a class written in C has no signature
            parameters = inspect.signature(self._target).parameters.values() if inspect.isclass(self._target) else ()
        required = [each for each in parameters if each.default is each.empty and each.kind not in _VARIADIC]
        for each in required:
            if self._ctx.varies(*self._under, "params", each.name):
                cause = f"'{each.name}' cannot be animated: __init__ reads it once, before the first frame"
                raise self._ctx.error(cause, *self._under, "params", each.name, fix="Move the parameter to __call__.")
        return required

    def _params_model(self, parameters: Sequence[inspect.Parameter], takes_any: bool) -> type[BaseModel]:
        by_name = {each.name: each for each in parameters if each.kind not in _VARIADIC}
        fields: dict[str, Any] = {
            f"field_{index}": (self._type_of(each), Field(... if each.default is each.empty else None, alias=name))
            for index, (name, each) in enumerate(by_name.items())
        }
        config = ConfigDict(extra="allow" if takes_any else "forbid", arbitrary_types_allowed=True)
        return create_model(self._code.name, __config__=config, **fields)

    def _require(self, named: Sequence[inspect.Parameter], params: Mapping[str, Any], takes_any: bool) -> None:
        """Explain the two mistakes that would otherwise read as a missing or an unknown key."""
        known = {parameter.name for parameter in named}
        if inspect.isclass(self._target) and not takes_any:
            for name in params.keys() & inspect.signature(self._target).parameters.keys() - known:
                fix = "__init__ gets only those with no default: drop the default, or move the parameter to __call__."
                raise self._ctx.error(f"'{name}' is a parameter of __init__", *self._under, "params", name, fix=fix)
        for each in named if takes_any or known.issuperset(params) else ():
            if each.default is each.empty and each.kind != each.VAR_POSITIONAL and each.name not in params:
                more = f", or link one more input. A parameter named `{self._frame_name}` has the time"
                raise self._ctx.error(
                    f"the argument '{each.name}' is missing from the call to {self._name}",
                    *self._under,
                    "params",
                    fix=f"Give it under `params:`{more * (each not in self._for_init)}.",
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
        device = self._ctx.machine.cuda
        offered = {"device": f"cuda:{device.ordinal}" if device else "cpu", **given}
        arguments = {each.name: offered[each.name] for each in self._for_init}
        keywords = {name: value for name, value in given.items() if name in self._for_call}
        is_stale = self._started and any(params.get(name) != self._params.get(name) for name in arguments)
        self._params: Mapping[str, Any] = params
        keywords |= checked.model_extra or {}
        self._arguments, self._keywords = arguments, {name: self._plain(name, it) for name, it in keywords.items()}
        if is_stale:  # the caller has set one
            self.start()

    def _plain(self, name: str, value: Any) -> Any:
        return _plain_floats(value) if self._ctx.varies(*self._under, "params", name) else value

    def start(self) -> None:
        """Make the class's instance, if it is a class. Call this in `setup`."""
        self._lender = Lender(self._ctx.machine, self._name)
        if not self._started:
            self._owned = self._ctx.own(contextlib.ExitStack())
        self._owned.close()
        self._started = True
        if self._is_kept:
            self._call: Any = self._ctx.keep((self._code, self._arguments), self._make, _close)
        else:
            self._call = self._make()
            if self._is_closed:
                self._owned.callback(_close, self._call)

    def _make(self) -> Any:
        with users_code(NodeError, self._name):
            return self._target(**self._arguments) if inspect.isclass(self._target) else self._target

    def call(
        self,
        frame: Frame | Sequence[Frame],
        params: Mapping[str, Any],
        arrays: Sequence[Array],
        use_result: Callable[[Any], None],
    ) -> None:
        """Lend it the arrays. See `Lender.call`."""
        if params is not self._params:
            self._bind(params)
        keywords = {**self._keywords, self._frame_name: frame} if self._wants_frame else self._keywords
        self._lender.call(self._call, arrays, keywords, use_result)


def _schema(kind: Any, default: Any) -> dict[str, Any]:
    is_plain = isinstance(default, int | float | str | list | tuple)
    try:
        schema = TypeAdapter(kind).json_schema()
    except PydanticUserError:  # a type of the user's own
        schema = {}
    return {**schema, "default": default} if is_plain else schema


def _plain_floats(value: Any) -> Any:
    """CuPy's arithmetic refuses a subclass of float."""
    if type(value) is dict:
        return {name: _plain_floats(item) for name, item in value.items()}
    if type(value) is list:
        return [_plain_floats(item) for item in value]
    return float(value) if isinstance(value, Animated) else value


def _close(instance: Any) -> None:
    if callable(getattr(instance, "close", None)):
        with users_code(NodeError, f"{type(instance).__name__}.close()"):
            instance.close()
