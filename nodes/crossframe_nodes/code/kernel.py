"""`kernel`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from pydantic import Field

from crossframe import (
    Array,
    ArrayKeys,
    ArrayType,
    FormatName,
    Frame,
    Image,
    InputFile,
    Location,
    MachineError,
    Node,
    NodeContext,
    PipelineError,
    UserCode,
    suggest,
)

from .._outputs import Outputs, Threads, declared_outputs, thread_grid
from ._headers import fingerprint, headers
from ._launch import Launch
from ._linked import LinkedFunction
from ._signature import find_kernels


class KernelParams(ArrayKeys):
    function: str
    """The name of the `__global__` function. It gets a pointer for each input and each output, `int width, int height`,
    then `params`. Frames are packed rows in their own format, top row first."""
    file: InputFile | None = None
    """The CUDA C file that defines the function."""
    code: str | None = None
    """The CUDA C itself, in place of `file`."""
    params: dict[str, Any] = Field(default_factory=dict)
    """Values for the kernel's remaining arguments: in the kernel's order, or in any order under the arguments'
    names."""
    outputs: Outputs = None
    """Several outputs, as for the `python` node."""
    threads: Threads | None = None
    """How many threads run, as a number or as [width, height]. By default one for each pixel, or else for each row."""
    cpu: UserCode | None = None
    """A function, as for the `python` node, that does the same where there is no GPU."""
    input_format: FormatName | None = None
    """The format in which pictures reach the `cpu` function. By default float32."""
    pure: bool = False
    """Declares that the result depends only on the inputs and `params`. It is then computed once for inputs that never
    change."""


class Kernel(Node[KernelParams], type="kernel"):
    """Launch a CUDA C kernel, with one thread for each pixel or row.

    Example:
        nodes:
          sky: {type: gradient, shape: radial, colors: ["#ffb347", "#c9477b", "#14213d"]}
          tiles:
            type: kernel
            input: sky
            function: mosaic
            params: {cell: 20}
            cpu: fallback.py:mosaic  # optional: runs where there is no GPU
            code: |
              __global__ void mosaic(const uchar4* source, uchar4* target, int width, int height, int cell) {
                  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
                  if (x < width && y < height) target[y * width + x] = source[(y - y % cell) * width + x - x % cell];
              }

    With fallback.py:
        def mosaic(image, cell):
            height, width = image.shape[:2]
            return image[::cell, ::cell].repeat(cell, axis=0).repeat(cell, axis=1)[:height, :width]
    """

    inputs = (0, None)
    fixed = tuple(KernelParams.model_fields.keys() - {"params"})
    takes_arrays = True

    def describe(self, ctx: NodeContext) -> dict[str, Image | ArrayType]:
        params = self.params
        if (params.file is None) == (params.code is None):
            raise ctx.error("a kernel needs either `file` or `code`")
        self._source = (
            params.file.read_text(encoding="utf-8-sig", errors="replace") if params.file else params.code or ""
        )
        self._origin = Location(str(params.file), 1) if params.file else ctx.locate_text("code")
        self._folder = params.file.parent if params.file else ctx.folder
        ctx.reads(headers(self._source, self._folder))
        kernels = find_kernels(self._source)
        if params.function not in kernels:
            raise ctx.error(
                f"there is no __global__ function '{params.function}'",
                "function",
                fix=suggest(params.function, kernels, "kernels"),
            )
        outputs = declared_outputs(ctx, params, params.outputs)
        if not outputs:
            raise ctx.error("a kernel needs an output", "outputs")
        threads = thread_grid(params.threads, ctx.inputs, list(outputs.values()))
        self._launch = Launch(ctx, params.function, kernels[params.function], outputs, threads, params.params)
        self._cpu, self.pure = None, params.pure
        if params.cpu and not ctx.machine.cuda:
            self._cpu = LinkedFunction(
                ctx, params.cpu, "cpu", params.params, params.input_format, outputs, pure=self.pure
            )
            self.history = None if self._cpu.stateful else 0
        return outputs

    def params_schema(self) -> dict[str, dict[str, Any]]:
        return self._launch.schema()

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
        from crossframe.media import utf8_path

        name, source = self.params.function, self._source.encode("ascii", "replace").decode()
        folder = self._folder
        source += fingerprint(source, folder)
        options = (f"-I{utf8_path(folder)}",)
        try:
            return cupy.RawModule(code=source, options=options, name_expressions=[name]).get_function(name)
        except cupy.cuda.compiler.CompileException as error:
            match = re.search(r"\.cu\((\d+)\): (?:catastrophic )?error:? (.*)", str(error))
            line = (self._origin.line or 1) + (int(match[1]) - 1 if match else 0)
            cause = f"the kernel does not compile: {match[2] if match else error}"
            raise PipelineError(cause, where=Location(self._origin.file, line)) from None

    def process(self, frame: Frame, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        if self._cpu:
            self._cpu.run(frame, self.params.params, inputs, outputs)
        else:
            self._launch.run(self._kernel, frame, self.params.params, inputs, outputs)
