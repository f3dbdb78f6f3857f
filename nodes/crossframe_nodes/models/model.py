"""`model`."""

from __future__ import annotations

import importlib.util
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from crossframe import Array, ArrayType, Frame, Image, MachineError, Node, NodeContext, namespace

from ._params import ModelParams


class Runner(Protocol):
    """One kind of model in one node. It is made in `describe`."""

    batch: int | None

    @property
    def outputs(self) -> Mapping[str, Image | ArrayType]: ...

    def run(self, params: ModelParams, inputs: Sequence[Array], outputs: Sequence[Array]) -> dict[int, list[int]]:
        """Fill the stacked outputs from the stacked inputs. Return each frame's rows for each ragged output."""


class Model(Node[ModelParams], type="model"):
    """Run a neural network: an ONNX file, an exported torch program, or a Hugging Face model.

    A model in a file takes and gives arrays, by name, so it usually follows a `tensor` node. A Hugging Face model takes
    a picture directly. Depending on its task it gives `scores` and `label`, `boxes`, `features`, `depth` or `segments`.
    The node needs the extra `models`.

    Example:
        nodes:
          card:   {type: test_pattern}
          x:      {type: tensor, input: card, size: 224x224, fit: cover}
          styled: {type: model, model: style.onnx, input: x}
          shown:  {type: picture, input: styled}
    """

    inputs = (1, None)
    fixed = tuple(ModelParams.model_fields.keys() - {"threshold"})
    takes_arrays = True
    pure = True

    def describe(self, ctx: NodeContext) -> Mapping[str, Image | ArrayType]:
        self._runner = _runner(ctx, self.params)
        self.batch = self._runner.batch
        return self._runner.outputs

    def process(self, frame: Frame, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        self.process_batch([frame], [array[None] for array in inputs], [array[None] for array in outputs])

    def process_batch(self, frames: Sequence[Frame], inputs: Sequence[Any], outputs: Sequence[Array]) -> None:
        """A result's last bits depend on its place in the batch, so a frame's index sets that, whatever the range."""
        size = len(frames)
        waiting = [at for at, frame in enumerate(frames) if at == 0 or frame.index != frames[at - 1].index]
        while waiting:
            places = {frames[at].index % size: at for at in waiting}
            waiting = [at for at in waiting if at not in places.values()]
            if places == {at: at for at in range(size)}:
                rows = self._runner.run(self.params, inputs, outputs)
            else:
                order = [places.get(place, 0) for place in range(size)]
                results = [namespace(output).empty_like(output) for output in outputs]
                rows = self._runner.run(self.params, [stack[order] for stack in inputs], results)
                for output, result in zip(outputs, results, strict=True):
                    output[list(places.values())] = result[list(places)]
            for position, counts in rows.items():
                for place, at in places.items():
                    frames[at].set_rows(position, counts[place])


def _runner(ctx: NodeContext, params: ModelParams) -> Runner:
    """Each kind imports only its own libraries, which take seconds."""
    from ._file_runner import FileRunner

    source = params.model
    if not isinstance(source, Path) or source.is_dir():
        _require("torch", "torchvision", "transformers", "timm")
        from ._hub_runner import HubRunner

        return HubRunner(ctx, params)
    if source.suffix.lower() == ".onnx":
        _require("onnx", "onnxruntime")
        from ._onnx import open_onnx

        return FileRunner(ctx, params, source, open_onnx)
    _require("torch")
    from ._exported import open_exported

    return FileRunner(ctx, params, source, open_exported)


def _require(*packages: str) -> None:
    if missing := [name for name in packages if not importlib.util.find_spec(name)]:
        fix = "Install the extra `models`: pip install '.[models]'. Beside `cuda12`, see docs/installing.md first."
        raise MachineError(f"this model needs {', '.join(missing)}", fix=fix)
