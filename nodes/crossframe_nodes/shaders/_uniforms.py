"""`params:` checked against the uniforms that a shader declares."""

from __future__ import annotations

import functools
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from crossframe import Animated, NodeContext, PipelineError, suggest

from .._values import Colour
from .._warnings import warn
from ._controls import control
from ._glsl.module import Module, Variable
from ._glsl.names import safe_name

_NUMERIC = re.compile(
    r"(?P<scalar>float|int|uint|bool)|(?P<of>[biu]?)vec(?P<size>\d)|mat(?P<columns>\d)(x(?P<rows>\d))?"
)
_RANGES = {"float": (-3.4e38, 3.4e38), "int": (-(2**31), 2**31 - 1), "uint": (0, 2**32 - 1), "bool": (0, 1)}
_WANTED = {
    "float": ("a number", "numbers"),
    "int": ("a whole number", "whole numbers"),
    "uint": ("a whole number from 0 up", "whole numbers from 0 up"),
    "bool": ("`true` or `false`", "of `true` or `false`"),
}
Key = tuple[str | int, ...]


@functools.cache
def shape_of(kind: str) -> tuple[str, int] | None:
    """The scalar type and the number of components of a GLSL type that holds numbers."""
    if not (match := _NUMERIC.fullmatch(kind)):
        return None
    if match["columns"]:
        return "float", int(match["columns"]) * int(match["rows"] or match["columns"])
    return match["scalar"] or {"": "float", "b": "bool", "i": "int", "u": "uint"}[match["of"]], int(match["size"] or 1)


@functools.cache
def _colours() -> TypeAdapter[tuple[float, ...]]:
    return TypeAdapter(Colour)


class Uniforms:
    """The uniforms of a node's shaders that `params` may set. One that the code never uses is still known."""

    def __init__(self, ctx: NodeContext, modules: Sequence[Module], *, arrays: bool = False, under: Key = ()) -> None:
        """With `arrays`, buffer blocks are allowed. `params` stands `under` these keys of the node."""
        self._ctx, self._modules, self._under = ctx, modules, under
        self._last: dict[str, tuple[Any, dict[str, Any]]] = {}
        self._declared: dict[str, tuple[Module, Variable]] = {}
        for module in modules:
            for block in module.blocks:
                if not (arrays and "buffer" in block.qualifiers):
                    raise module.tokens[block.at].error(
                        f"'{block.name}' is a block, and only the `buffer` blocks of a `shader` node are supported",
                        "Declare plain uniforms, such as `uniform float amount;`, and set them with `params`.",
                    )
            for variable in module.declared("uniform"):
                if shape_of(variable.type) or variable.type in module.structs:
                    first = self._declared.setdefault(variable.name, (module, variable))[1]
                    if first.type != variable.type:
                        raise module.tokens[variable.at].error(
                            f"'{variable.name}' is a {variable.type} here and a {first.type} in another pass"
                        )

    def schema(self) -> dict[str, dict[str, Any]]:
        return {name: control(module, it, shape_of(it.type)) for name, (module, it) in self._declared.items()}

    def check(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """What to set, by the names that GL knows."""
        checked: dict[str, Any] = {}
        for name, value in values.items():
            if name not in self._declared:
                for module in self._modules:
                    module.suspect_syntax()
                raise self._ctx.error(
                    f"unknown parameter '{name}'",
                    *self._under,
                    "params",
                    name,
                    fix=suggest(name, self._declared, "parameters"),
                )
            # While one parameter is animated, the others come again as the same objects.
            if name not in self._last or self._last[name][0] is not value:
                leaves = self._leaves(*self._declared[name], safe_name(name), value, ("params", name))
                self._last[name] = value, dict(leaves)
            checked.update(self._last[name][1])
        return checked

    def warn_of_unset(self, used: Collection[str], given: Collection[str]) -> None:
        """`used` are a program's uniforms as GL lists them, with each member of a struct."""
        used = {re.split(r"[.\[]", name)[0] for name in used}
        unset = {
            name: module.tokens[variable.at]
            for name, (module, variable) in self._declared.items()
            if safe_name(name) in used and name not in given and not variable.initialised
        }
        if unset:
            name, token = next(iter(unset.items()))
            names, many = ", ".join(f"'{name}'" for name in unset), len(unset) > 1
            cause = f"nothing sets the uniform{'s' * many} {names}, so {'they are' if many else 'it is'} 0"
            fix = f"Give a value under `params`, as in `params: {{{name}: ...}}`, or a default in the code."
            warn(PipelineError(cause, fix=fix, where=token.where, node=self._ctx.name))

    def _leaves(
        self, module: Module, variable: Variable, name: str, value: Any, key: Key, indexed: int = 0
    ) -> Iterator[tuple[str, Any]]:
        sizes, is_struct = variable.sizes[indexed:], variable.type in module.structs
        if len(sizes) > (0 if is_struct else 1):
            if not isinstance(value, list | tuple) or sizes[0] not in (None, len(value)):
                raise self._refusal(module, variable, key, f"a list of {sizes[0] or 'its'} items", value)
            for index, item in enumerate(value):
                yield from self._leaves(module, variable, f"{name}[{index}]", item, (*key, index), indexed + 1)
        elif is_struct:
            fields = {field.name: field for field in module.structs[variable.type]}
            if not isinstance(value, Mapping) or value.keys() - fields.keys():
                raise self._refusal(module, variable, key, f"a mapping of {', '.join(fields)}", value)
            for part, item in value.items():
                yield from self._leaves(module, fields[part], f"{name}.{safe_name(part)}", item, (*key, part))
        else:
            try:
                yield name, _numbers(value, variable.type, sizes)
            except ValueError as error:
                raise self._refusal(module, variable, key, str(error), value) from None

    def _refusal(self, module: Module, variable: Variable, key: Key, wanted: str, value: Any) -> PipelineError:
        kind = variable.type + "".join(f"[{size or ''}]" for size in variable.sizes)
        token = module.tokens[variable.at]
        return self._ctx.error(
            f"the parameter '{'.'.join(map(str, key[1:]))}' needs {wanted}, not {value!r:.80}",
            *self._under,
            *key,
            fix=f"It is declared as {kind}" + (f" at {token.where}." if token.file else "."),
        )


def _numbers(value: Any, kind: str, sizes: list[int | None]) -> Any:
    """One number or a flat list of them. Raises `ValueError` with what was wanted."""
    scalar, components = shape_of(kind) or ("", 0)
    if not scalar:
        raise ValueError("a type that holds numbers")
    total = components * (sizes[0] or 0) if sizes else components
    try:
        numbers = [_number(item, scalar) for item in _flatten(value, kind)]
    except (ValueError, TypeError):
        numbers = []
    if numbers and (len(numbers) == total if total else len(numbers) % components == 0):
        return numbers[0] if len(numbers) == 1 else numbers
    one, many = _WANTED[scalar]
    wanted = one if total == 1 else f"{total or f'a multiple of {components}'} {many}"
    colour = ' or a colour such as "#ff8000"' if kind in ("vec3", "vec4") and not sizes else ""
    raise ValueError(wanted + colour)


def _flatten(value: Any, kind: str) -> list[Any]:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if (isinstance(value, str) or hasattr(value, "is_colour")) and kind in ("vec3", "vec4"):
        return list(_colours().validate_python(value)[: int(kind[-1])])
    if isinstance(value, list | tuple):
        return [number for item in value for number in _flatten(item, kind)]
    return [value]


def _number(value: Any, scalar: str) -> float | int:
    if isinstance(value, Animated) and scalar != "float":
        value = round(value) != 0 if scalar == "bool" else round(value)
    low, high = _RANGES[scalar]
    if not low <= value <= high or (scalar != "float" and value != int(value)):
        raise ValueError(value)
    return float(value) if scalar == "float" else int(value)
