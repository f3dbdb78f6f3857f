"""`kernel`."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pydantic import ConfigDict, Field, create_model

from crossframe import (
    Array,
    FormatName,
    Frame,
    Image,
    InputFile,
    Location,
    MachineError,
    Node,
    NodeContext,
    Params,
    PipelineError,
    UserCode,
    suggest,
)

from ._function import Function, input_order
from ._signature import Argument, find_kernels

_BLOCK = (32, 8)


class KernelParams(Params):
    function: str
    """The `__global__` function. It gets a pointer for each input, one for the output, `int width, int height`, then
    `params`; frames are packed rows in their own format, top row first."""
    file: InputFile | None = None
    code: str | None = None
    params: dict[str, Any] = Field(default_factory=dict)
    """In the order of the kernel's arguments, or in any order under their names."""
    cpu: UserCode | None = None
    """A function, as for the `python` node, that does the same where there is no GPU."""
    input_format: FormatName | None = None
    """What the `cpu` function's inputs arrive as. By default float32."""


class Kernel(Node[KernelParams], type="kernel"):
    """Launch a CUDA C kernel, one thread a pixel on a 2D grid."""

    inputs = (0, None)
    fixed = ("function", "file", "code", "cpu", "input_format")

    def describe(self, ctx: NodeContext) -> Image:
        params, self._ctx = self.params, ctx
        if (params.file is None) == (params.code is None):
            raise ctx.error("a kernel needs either `file` or `code`")
        self._source = (
            params.file.read_text(encoding="utf-8-sig", errors="replace") if params.file else params.code or ""
        )
        self._origin = Location(str(params.file), 1) if params.file else ctx.locate_text("code")
        kernels = find_kernels(self._source)
        if params.function not in kernels:
            raise ctx.error(
                f"there is no __global__ function '{params.function}'",
                "function",
                fix=suggest(params.function, kernels, "kernels"),
            )
        output = ctx.output()
        declared = kernels[params.function]
        order = input_order(ctx, [argument.name for argument in declared])
        self._reorder = None if order == sorted(order) else order
        self._arguments = self._check_arguments(declared, [*(ctx.inputs[index] for index in order), output])
        by_name = len(params.params) != len(self._arguments) or any(
            argument.name in params.params for argument in self._arguments
        )
        names = [argument.name for argument in self._arguments] if by_name else list(params.params)
        fields: dict[str, Any] = {
            f"field_{index}": (argument.annotation(), Field(alias=name))
            for index, (argument, name) in enumerate(zip(self._arguments, names, strict=True))
        }
        self._model = create_model(params.function, __config__=ConfigDict(extra="forbid"), **fields)
        self._size = tuple(map(np.int32, output.size))
        self._grid = (-(-output.width // _BLOCK[0]), -(-output.height // _BLOCK[1]))
        self._bind(params.params)
        self._cpu = None
        if params.cpu and not ctx.machine.cuda:
            self._cpu = Function(ctx, params.cpu, "cpu", params.params, params.input_format)
            self.history = None if self._cpu.stateful else 0
        return output

    def _check_arguments(self, arguments: list[Argument], images: list[Image]) -> list[Argument]:
        frames, size, rest = arguments[: len(images)], arguments[len(images) :][:2], arguments[len(images) + 2 :]
        if len(size) < 2 or [argument.pointer for argument in arguments] != [True] * len(images) + [False] * (
            2 + len(rest)
        ):
            raise self._ctx.error(
                f"'{self.params.function}' must take {len(images)} pointers, `int width, int height`, then numbers",
                "function",
                fix="There is one pointer for each input and one for the output.",
            )
        for argument, image in zip(frames, images, strict=True):
            raw_bits = argument.dtype is None or argument.dtype.name in ("uint32", "uint64")
            if not raw_bits and (argument.dtype != image.format.dtype or argument.count > image.format.channels):
                raise self._ctx.error(
                    f"'{argument.name}' points at {argument.type}, but that frame is {image.format}",
                    "function",
                    fix="Change the pointer's type, or set `format:` on the node that makes the frame.",
                )
        for argument in (*size, *rest):
            if argument.dtype is None or (argument in size and argument.dtype.name not in ("int32", "uint32")):
                raise self._ctx.error(
                    f"'{argument.name}' cannot be a {argument.type}",
                    "function",
                    fix="Use int, float, or a vector such as float3.",
                )
        return rest

    def _bind(self, params: Mapping[str, Any]) -> None:
        values = self._ctx.check(self._model, params, "params").model_dump().values()
        self._params = params
        self._numbers = (
            *self._size,
            *(argument.pack(value) for argument, value in zip(self._arguments, values, strict=True)),
        )

    def setup(self, ctx: NodeContext) -> None:
        if self._cpu:
            self._cpu.start()
        elif not ctx.machine.cuda:
            raise MachineError(
                f"a kernel needs an NVIDIA GPU, and {ctx.machine.cuda_refusal.cause}",
                fix="Add `cpu: file.py:function`, which does the same with NumPy.",
            )
        else:
            self._kernel = self._compile(ctx.xp)

    def _compile(self, cupy: Any) -> Any:
        name, source = self.params.function, self._source.encode("ascii", "replace").decode()
        include = (f"-I{self.params.file.parent if self.params.file else self._ctx.folder}",)
        try:
            return cupy.RawModule(code=source, options=include, name_expressions=[name]).get_function(name)
        except cupy.cuda.compiler.CompileException as error:
            match = re.search(r"\.cu\((\d+)\): (?:catastrophic )?error:? (.*)", str(error))
            line = (self._origin.line or 1) + (int(match[1]) - 1 if match else 0)
            cause = f"the kernel does not compile: {match[2] if match else error}"
            raise PipelineError(cause, where=Location(self._origin.file, line)) from None

    def process(self, frame: Frame, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        params = self.params.params
        if self._cpu:
            self._cpu.run(frame, params, inputs, {"": outputs[0]})
            return
        if params is not self._params:
            self._bind(params)
        if self._reorder:
            inputs = [inputs[index] for index in self._reorder]
        self._kernel(self._grid, _BLOCK, (*inputs, *outputs, *self._numbers))
