"""Linking a model from a file: its inputs and outputs by name, and its batch axis."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from crossframe import Array, ArrayKeys, ArrayType, CrossframeError, NodeContext, NodeError, as_array, suggest

from ..code._function import matching_order
from ._params import ModelParams, refuse_keys
from ._program import Input, Program, first_line


class FileRunner:
    """A link holds one frame's array. A model's input or output has that shape, or that with a batch axis before it."""

    def __init__(
        self, ctx: NodeContext, params: ModelParams, path: Path, open_file: Callable[[NodeContext, Path], Program]
    ) -> None:
        refuse_keys(ctx, params, "it is for Hugging Face models", "task", "threshold", "revision")
        refuse_keys(ctx, params, "a file runs in the precision that it was exported in", "precision")
        refuse_keys(ctx, params, "this model gives arrays", "size", "format", "colorspace")
        self._ctx, self._file = ctx, path.name
        self._program = open_file(ctx, path)
        self._links = self._match_inputs()
        self._is_batched = [self._check_input(*each) for each in self._each_input()]
        self.batch = self._batch_size(params.batch)
        self._count = self.batch or 1
        self._shapes = [
            (self._count,) * batched + ctx.inputs[link].shape
            for link, batched in zip(self._links, self._is_batched, strict=True)
        ]
        results = self._trial()
        chosen = params.outputs or list(results)
        declared = chosen if isinstance(chosen, dict) else dict.fromkeys(chosen)
        self._has_batch_axis: dict[str, bool] = {}
        self.outputs = {name: self._output(name, keys or ArrayKeys(), results) for name, keys in declared.items()}

    def _each_input(self) -> list[tuple[int, str, Input]]:
        return [(link, *named) for link, named in zip(self._links, self._program.inputs.items(), strict=True)]

    def _match_inputs(self) -> list[int]:
        """Which link each of the model's inputs gets."""
        ctx, names = self._ctx, list(self._program.inputs)
        if len(ctx.inputs) != len(names):
            listed = ", ".join(f"{name} ({wanted})" for name, wanted in self._program.inputs.items())
            fix = f"Link each by name: `inputs: {{{', '.join(f'{name}: ...' for name in names)}}}`."
            raise ctx.error(
                f"{self._file} takes {listed}, but the node has {len(ctx.inputs)} linked", "inputs", fix=fix
            )
        for name in ctx.input_names:
            if name not in names and not name.isdecimal():
                cause = f"{self._file} has no input '{name}'"
                raise ctx.error(cause, "inputs", name, fix=suggest(name, names, "inputs"))
        return matching_order(ctx.input_names, names)

    def _check_input(self, link: int, name: str, wanted: Input) -> bool:
        """Whether the input has a batch axis."""
        kind = self._ctx.require_array(link)
        batched = wanted.fits((None, *kind.shape))
        if kind.ragged:
            fix = "Pad it to a fixed number of rows in a `python` node."
        elif not (batched or wanted.fits(kind.shape)):
            fix = "A link leaves out the batch axis. For a picture, set `size` and `layout` on its `tensor` node."
        elif not np.can_cast(kind.dtype, wanted.dtype, "same_kind"):
            fix = f"Set `dtype: {wanted.dtype.name}` where it is made."
        else:
            return batched
        raise self._ctx.link_error(link, f"is {kind}, but the input '{name}' of {self._file} is {wanted}", fix=fix)

    def _batch_size(self, asked: int | None) -> int | None:
        """A file that was exported for one size sets it."""
        inputs = list(zip(self._each_input(), self._is_batched, strict=True))
        sizes = {name: wanted.shape[0] if batched else 1 for (_, name, wanted), batched in inputs}
        size = asked or max(each or 1 for each in sizes.values())
        for name, own in sizes.items():
            if own not in (None, size):
                cause = f"the input '{name}' of {self._file} takes {own} at once, not {size}"
                fix = "Leave `batch` out, or export the model with a dynamic first axis on every input."
                raise self._ctx.error(cause, "batch", fix=fix)
        return size if size > 1 else None

    def _trial(self) -> dict[str, ArrayType]:
        try:
            return self._program.results_for(self._shapes)
        except (CrossframeError, Warning):
            raise
        except Exception as error:
            given = ", ".join(
                f"'{self._ctx.links[link]}' as {list(shape)}"
                for link, shape in zip(self._links, self._shapes, strict=True)
            )
            fix = "Give it the shapes and the `batch` that it was exported for."
            raise self._ctx.error(
                f"{self._file} cannot run on {given}: {first_line(error)}", "model", fix=fix
            ) from None

    def _output(self, name: str, keys: ArrayKeys, results: dict[str, ArrayType]) -> ArrayType:
        error = self._ctx.error
        if name not in results:
            raise error(f"{self._file} has no output '{name}'", "outputs", fix=suggest(name, results, "outputs"))
        found = results[name]
        batched = any(self._is_batched) and found.shape[:1] == (self._count,)
        if keys.shape is not None:
            batched = batched and len(found.shape) > len(keys.shape)
        if self._count > 1 and not batched:
            cause = f"the output '{name}' of {self._file} is {found}, which has no axis for {self._count} frames"
            raise error(cause, "batch", fix="Leave `batch` out, or name the other outputs under `outputs`.")
        self._has_batch_axis[name] = batched
        shape = found.shape[batched:]
        kind = ArrayType(shape if keys.shape is None else tuple(keys.shape), keys.dtype or found.dtype, keys.ragged)
        if 0 in kind.shape:
            fix = f"Give the most rows: `outputs: {{{name}: {{shape: {[100, *shape[1:]]}, ragged: true}}}}`."
            raise error(f"the size of the output '{name}' of {self._file} depends on the data", "outputs", fix=fix)
        fits = len(kind.shape) == len(shape) and kind.shape[kind.ragged :] == shape[kind.ragged :]
        if not (fits and np.can_cast(found.dtype, kind.dtype, "same_kind")) or kind.is_text:
            cause = f"the output '{name}' of {self._file} is {found.replace(shape=shape)} for each frame, not {kind}"
            raise error(cause, "outputs", name, fix="Change its `shape` or `dtype`, or leave them out.")
        return kind

    def run(self, params: ModelParams, inputs: Sequence[Array], outputs: Sequence[Array]) -> dict[int, list[int]]:
        xp, rows = self._ctx.xp, {}
        given = zip(self._links, self._shapes, self._program.inputs.values(), strict=True)
        results = self._program.run(
            [xp.ascontiguousarray(inputs[link], wanted.dtype).reshape(shape) for link, shape, wanted in given]
        )
        for position, ((name, kind), target) in enumerate(zip(self.outputs.items(), outputs, strict=True)):
            stack = as_array(results[name] if self._has_batch_axis[name] else results[name][None], xp)
            link, shape = f"{self._ctx.name}.{name}", stack.shape
            if kind.ragged and (shape[0], *shape[2:]) == (self._count, *kind.shape[1:]):
                kind.check_rows(shape[1], link)
                target, rows[position] = target[:, : shape[1]], [shape[1]] * self._count
            if shape != target.shape:
                fix = f"If its rows vary, give the most: `outputs: {{{name}: {{shape: [...], ragged: true}}}}`."
                raise NodeError(f"'{link}' was given the shape {list(results[name].shape)}, but is {kind}", fix=fix)
            xp.copyto(target, stack, casting="unsafe")
        return rows
