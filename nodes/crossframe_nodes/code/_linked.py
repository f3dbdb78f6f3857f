"""A user's function between a node's links: what it gets of the inputs, and how its results reach the outputs."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from crossframe import (
    FORMATS,
    Array,
    ArrayType,
    CrossframeWarning,
    Format,
    Frame,
    Image,
    NodeContext,
    NodeError,
    UserCode,
    as_array,
    convert,
    format_for,
    namespace,
    store,
    suggest,
)

from ._function import UserFunction, input_order

_FAR_OVER_WHITE = 8


class LinkedFunction(UserFunction):
    """`outputs` has the one key "" unless the function returns a dict. With `batch`, all arrays are stacks.

    With `neighbours` each input is a list of frames, which the function gets as a stack.
    """

    def __init__(
        self,
        ctx: NodeContext,
        code: UserCode,
        key: str,
        params: Mapping[str, Any],
        input_format: str | None,
        outputs: Mapping[str, Image | ArrayType],
        *,
        batch: int | None = None,
        pure: bool = False,
        neighbours: bool = False,
    ) -> None:
        super().__init__(ctx, code, key, params, len(ctx.inputs), batched=bool(batch), pure=pure)
        self._outputs, self._batch, self._neighbours = outputs, batch, neighbours
        self._order = [
            (index, self._conversion(ctx.inputs[index], input_format)) for index in input_order(ctx, self._array_names)
        ]
        self._reviewed = False

    def _conversion(self, kind: Image | ArrayType, input_format: str | None) -> Callable[[Array], Any] | None:
        """How an input becomes an argument. None if it is one as it stands."""
        if isinstance(kind, ArrayType):
            return _as_text if kind.is_text else None
        format = FORMATS[input_format] if input_format else format_for("float32", kind.format.channels)
        if format is kind.format:
            return None
        stacked = bool(self._batch) + self._neighbours
        return lambda array: _convert_stack(array, format, stacked) if stacked else convert(array, format)

    def run(self, frame: Any, params: Mapping[str, Any], inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        """`frame` is the `Frame`, or with `batch` their list."""
        sole = self._ctx.sole_reader
        if self._neighbours:
            inputs, sole = list(map(_stacked, inputs, self._ctx.inputs)), [True] * len(inputs)
        arrays = [
            conversion(inputs[index]) if conversion else inputs[index] if sole[index] else _copy(inputs[index])
            for index, conversion in self._order
        ]

        def use_result(result: Any) -> None:
            if (
                result is not None
                or len(outputs) != 1
                or not arrays
                or arrays[0] is not outputs[0]
                or "" not in self._outputs
            ):
                self._store_all(self._by_name(result, arrays), frame, inputs, outputs)

        self.call(frame, params, arrays, use_result)

    def _by_name(self, result: Any, arrays: Sequence[Array]) -> Mapping[str, Any]:
        if "" in self._outputs:
            if isinstance(result, Mapping):
                fix = f"Declare `outputs: [{', '.join(map(str, result))}]` on the node."
                raise NodeError(f"{self._name} returned a dict", fix=fix)
            if result is None and not arrays:
                raise NodeError(f"{self._name} returned nothing, and has no input to change in place")
            if result is None and self._neighbours:
                raise NodeError(f"{self._name} returned nothing", fix="With `offsets`, return one frame.")
            return {"": arrays[0] if result is None else result}
        if self._outputs and not isinstance(result, Mapping):
            raise NodeError(f"{self._name} must return a dict with the keys {', '.join(self._outputs)}")
        for name in self._outputs:
            if name not in result:
                raise NodeError(f"{self._name} returned no '{name}'", fix=suggest(name, map(str, result), "keys"))
        return result

    def _store_all(
        self, results: Mapping[str, Any], frame: Any, inputs: Sequence[Array], outputs: Sequence[Array]
    ) -> None:
        for position, ((name, kind), target) in enumerate(zip(self._outputs.items(), outputs, strict=True)):
            value, link = results[name], f"{self._ctx.name}.{name}".rstrip(".")
            if hasattr(value, "__dlpack__"):
                value = as_array(value)
                if _is_same(value, target) and not getattr(kind, "ragged", False):
                    continue
                if inputs and not self._neighbours and _is_same(inputs[0], target) and _overlaps(value, target):
                    value = value.copy()
            store_in = self._store_batch if self._batch else self._store
            store_in(kind, target, value, link, frame, position)
        self._reviewed = True

    def _store_batch(
        self, kind: Image | ArrayType, target: Array, value: Any, link: str, frames: Sequence[Frame], position: int
    ) -> None:
        shape = (len(value),) if isinstance(value, list | tuple) else getattr(value, "shape", ())
        if shape[:1] != (self._batch,):
            cause = (
                f"{self._name} gave '{link}' {shape[0] if shape else 'no list of'} results for a batch of {self._batch}"
            )
            raise NodeError(cause, fix="Return one for each frame, stacked along the first axis or in a list.")
        if isinstance(kind, Image) and shape[:3] == target.shape[:3]:
            self._store(kind, _tall(target), _tall(value), link, frames[0], position)
        elif isinstance(kind, ArrayType) and not kind.ragged and shape == target.shape:
            kind.replace(shape=shape).store(target, value, link)
        else:
            for at, item in enumerate(value):
                self._store(kind, target[at, ...], item, link, frames[at], position)

    def _store(
        self, kind: Image | ArrayType, target: Array, value: Any, link: str, frame: Frame, position: int
    ) -> None:
        if isinstance(kind, ArrayType):
            frame.set_rows(position, kind.store(target, value, link))
            return
        if not hasattr(value, "__dlpack__"):
            fix = "Return an array or a tensor. For a number or text, give the output `shape: []` or `dtype: text`."
            raise NodeError(f"{self._name} returned a {type(value).__name__}", fix=fix)
        store(target, value)
        if not self._reviewed:
            self._review(as_array(value), target)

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


def _as_text(array: Any) -> Any:
    return [_as_text(item) for item in array] if isinstance(array, list) else array.tolist()


def _stacked(frames: Any, kind: Image | ArrayType) -> Any:
    """A copy of lists of frames, as one array. Ragged ones stay in their lists."""
    if not isinstance(frames, list):
        return frames.copy() if getattr(kind, "ragged", False) else frames
    items = [_stacked(item, kind) for item in frames]
    return items if getattr(kind, "ragged", False) else namespace(items[0]).stack(items)


def _copy(array: Any) -> Any:
    return [item.copy() for item in array] if isinstance(array, list) else array.copy()


def _tall(stack: Array) -> Array:
    """A stack of frames as one."""
    return stack.reshape(-1, *stack.shape[2:])


def _convert_stack(stack: Array, format: Format, axes: int) -> Array:
    """`axes` is how many stand before each frame's own."""
    tall = convert(stack.reshape(-1, *stack.shape[axes + 1 :]), format)
    return tall.reshape(*stack.shape[:axes], -1, *tall.shape[1:])


def _is_same(a: Any, b: Array) -> bool:
    """Whether two arrays are the same elements of the same memory."""
    if type(a) is not type(b) or (a.shape, a.strides, a.dtype) != (b.shape, b.strides, b.dtype):
        return False
    return bool(a.ctypes.data == b.ctypes.data if isinstance(a, np.ndarray) else a.data.ptr == b.data.ptr)


def _overlaps(a: Array, b: Array) -> bool:
    return namespace(a) is namespace(b) and bool(namespace(a).may_share_memory(a, b))
