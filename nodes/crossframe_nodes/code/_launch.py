"""Matching a kernel's arguments with the node's links, and launching it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pydantic import ConfigDict, Field, create_model

from crossframe import Array, ArrayType, Frame, Image, NodeContext

from ._function import input_order, matching_order
from ._signature import Argument


class Launch:
    """The arguments are a pointer for each input and each output, `int width, int height`, and then others.

    Among those, `int NAME_rows` gets the rows of the array `NAME`, and `int* NAME_rows` counts a ragged output's.
    """

    def __init__(
        self,
        ctx: NodeContext,
        name: str,
        declared: Sequence[Argument],
        outputs: Mapping[str, Image | ArrayType],
        threads: tuple[int, int],
        params: Mapping[str, Any],
    ) -> None:
        self._ctx, self._name = ctx, name
        count = len(ctx.inputs) + len(outputs)
        pointers, size, rest = declared[:count], declared[count:][:2], declared[count + 2 :]
        names = [argument.name for argument in pointers]
        from_outputs = matching_order(list(outputs), names[len(ctx.inputs) :])
        self._order = [*input_order(ctx, names), *(len(ctx.inputs) + index for index in from_outputs)]
        self._in_order = self._order == sorted(self._order)
        kinds: list[Any] = [*ctx.inputs, *outputs.values()]
        arrays = {
            f"{it}_rows": at for it, at in zip(names, self._order, strict=False) if isinstance(kinds[at], ArrayType)
        }
        ragged = [it for it, at in arrays.items() if at >= len(ctx.inputs) and kinds[at].ragged]
        self._check_layout(pointers, size, rest, count, ragged)
        for argument, at in zip(pointers, self._order, strict=True):
            self._check_pointer(argument, kinds[at], at)
        self._check_numbers(size, rest, arrays)
        self._rows = [(place, arrays[it.name], it.pointer) for place, it in enumerate(rest, 2) if it.name in arrays]
        """Where each count of rows stands among the numbers, which link it is of, and whether the kernel sets it."""
        self._zeroed = [at for at, kind in enumerate(outputs.values()) if isinstance(kind, ArrayType)]
        self._size = tuple(map(np.int32, threads))
        self._block = (256, 1) if threads[1] == 1 and not any(isinstance(it, Image) for it in kinds) else (32, 8)
        self._grid = tuple(-(-side // block) for side, block in zip(threads, self._block, strict=True))
        self._rest = rest
        self._from_params = [argument for argument in rest if argument.name not in arrays]
        self._model = self._params_model(params)
        self._bind(params)

    def _error(self, cause: str, fix: str) -> Exception:
        return self._ctx.error(cause, "function", fix=fix)

    def _check_layout(
        self,
        pointers: Sequence[Argument],
        size: Sequence[Argument],
        rest: Sequence[Argument],
        count: int,
        ragged: list[str],
    ) -> None:
        counters = [argument.name for argument in rest if argument.pointer]
        if (
            len(size) < 2
            or not all(it.pointer for it in pointers)
            or any(it.pointer for it in size)
            or set(counters) - set(ragged)
        ):
            raise self._error(
                f"'{self._name}' must take {count} pointers, `int width, int height`, then numbers",
                "There is one pointer for each input and one for each output.",
            )
        for name in (name for name in ragged if name not in counters):
            fix = f"Add `int* {name}` after `height`, and take each row's number from atomicAdd({name}, 1)."
            raise self._error(f"'{name.removesuffix('_rows')}' is ragged, but the kernel does not count its rows", fix)

    def _check_pointer(self, argument: Argument, kind: Image | ArrayType, link: int) -> None:
        if isinstance(kind, Image):
            raw_bits = argument.dtype is None or argument.dtype.name in ("uint32", "uint64")
            if not raw_bits and (argument.dtype != kind.dtype or argument.count > kind.format.channels):
                fix = "Change the pointer's type, or set `format:` on the node that makes the frame."
                raise self._error(f"'{argument.name}' points at {argument.type}, but that frame is {kind.format}", fix)
        elif kind.is_text:
            raise self._error(f"'{argument.name}' is text, which a kernel cannot reach", "Use a `python` node.")
        elif argument.dtype is not None and (
            argument.dtype != kind.dtype or kind.nbytes % (argument.count * kind.dtype.itemsize)
        ):
            which = f"'{self._ctx.links[link]}'" if link < len(self._ctx.links) else "that output"
            fix = "Change the pointer's type, or the `dtype` and `shape` where the array is made."
            raise self._error(f"'{argument.name}' points at {argument.type}, but {which} is {kind}", fix)

    def _check_numbers(self, size: Sequence[Argument], rest: Sequence[Argument], counts: Mapping[str, int]) -> None:
        for argument in (*size, *rest):
            is_count = argument in size or argument.name in counts
            if argument.dtype is None or (is_count and argument.dtype.name not in ("int32", "uint32")):
                fix = "Use int." if is_count else "Use int, float, or a vector such as float3."
                raise self._error(f"'{argument.name}' cannot be a {argument.type}", fix)

    def _params_model(self, params: Mapping[str, Any]) -> Any:
        arguments = self._from_params
        by_name = len(params) != len(arguments) or any(argument.name in params for argument in arguments)
        names = [argument.name for argument in arguments] if by_name else list(params)
        fields: dict[str, Any] = {
            f"field_{index}": (argument.annotation(), Field(alias=name))
            for index, (argument, name) in enumerate(zip(arguments, names, strict=True))
        }
        return create_model(self._name, __config__=ConfigDict(extra="forbid"), **fields)

    def schema(self) -> dict[str, dict[str, Any]]:
        return self._model.model_json_schema()["properties"]

    def _bind(self, params: Mapping[str, Any]) -> None:
        values = self._ctx.check(self._model, params, "params").model_dump().values()
        packed = {it.name: it.pack(value) for it, value in zip(self._from_params, values, strict=True)}
        self._params, self._numbers = params, [*self._size, *(packed.get(it.name) for it in self._rest)]

    def run(
        self, kernel: Any, frame: Frame, params: Mapping[str, Any], inputs: Sequence[Array], outputs: Sequence[Array]
    ) -> None:
        if params is not self._params:
            self._bind(params)
        links = [*inputs, *outputs]
        numbers: list[Any] = self._numbers
        for position in self._zeroed:
            outputs[position].fill(0)
        for place, link, counts in self._rows:
            numbers[place] = frame.xp.zeros((), "int32") if counts else np.int32((links[link].shape or (1,))[0])
        kernel(self._grid, self._block, (*(links if self._in_order else [links[at] for at in self._order]), *numbers))
        for place, link, counts in self._rows:
            if counts:
                frame.set_rows(link - len(inputs), int(numbers[place]))  # this waits for the kernel
