"""Programs saved by `torch.export.save`."""

from __future__ import annotations

import io
import json
import pickle
import warnings
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch.export.graph_signature import InputKind, TensorArgument
from torch.export.passes import move_to_device_pass
from torch.utils._pytree import tree_flatten_with_path, tree_unflatten

from crossframe import Array, Machine, NodeContext, PipelineError

from ._program import Input, Program, first_line
from ._torch import TorchDevice, from_tensor

_EXPORT_AGAIN = "Save it with torch.export.save from this version of torch, with plain tensors as weights and inputs."


def open_exported(ctx: NodeContext, path: Path) -> Program:
    try:
        return ctx.keep(path, lambda: ExportedProgram(ctx.machine, path))
    except PipelineError as error:
        raise ctx.error(error.cause, "model", fix=error.fix) from None
    except Warning:
        raise
    except Exception as error:
        raise ctx.error(f"cannot load {path.name}: {first_line(error)}", "model", fix=_EXPORT_AGAIN) from None


def _refuse_code(path: Path) -> None:
    """`torch.export.load` unpickles without limits, and loads compiled code. Let only tensors through to it."""
    with zipfile.ZipFile(path) as archive:
        members = [(each.filename.partition("/")[2], each) for each in archive.infolist() if not each.is_dir()]
        if not any(name == "archive_format" for name, _ in members):
            raise PipelineError(f"{path.name} is no exported program, or one from before torch 2.8", fix=_EXPORT_AGAIN)
        tables = {
            name: each for name, each in members if name.endswith(("_weights_config.json", "_constants_config.json"))
        }
        payloads = [each for table in tables.values() for each in json.loads(archive.read(table))["config"].values()]
        pickled = {payload["path_name"] for payload in payloads if payload["use_pickle"]}
        for name, member in members:
            file = name.rpartition("/")[2]
            is_raw = name.startswith(("data/weights/weight_", "data/constants/tensor_")) and file not in pickled
            is_data = name.startswith("data/") and name not in tables
            if is_data and not is_raw and not _holds_only_tensors(archive.read(member)):
                fix = f"{_EXPORT_AGAIN} If you trust the file, load it in a `python` node."
                raise PipelineError(f"{path.name} holds pickled objects or compiled code, in {name}", fix=fix)


def _holds_only_tensors(data: bytes) -> bool:
    try:
        return not data or torch.load(io.BytesIO(data), "cpu", weights_only=True) is not None
    except (pickle.UnpicklingError, RuntimeError, EOFError):
        return False


class ExportedProgram(Program):
    def __init__(self, machine: Machine, path: Path) -> None:
        _refuse_code(path)
        self._torch, self._file = TorchDevice(machine), path.name
        with self._torch.current(), path.open("rb") as file, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The given buffer is not writable")  # torch's own, of the weights
            program = move_to_device_pass(torch.export.load(file), self._torch.device)
            self._module = program.module()
        self._structure = program.call_spec.in_spec
        self._arguments = [
            each.arg for each in program.graph_signature.input_specs if each.kind == InputKind.USER_INPUT
        ]
        examples = {node.name: node.meta.get("val") for node in program.graph.find_nodes(op="placeholder")}
        tensors = {each.name: examples[each.name] for each in self._arguments if isinstance(each, TensorArgument)}
        self._dtypes = {name: tensor.dtype for name, tensor in tensors.items()}
        self._buffers = {name: (buffer, buffer.clone()) for name, buffer in self._module.named_buffers()}
        super().__init__(machine, {name: _input(tensor) for name, tensor in tensors.items()})

    def run(self, arrays: Sequence[Array]) -> dict[str, Array]:
        with self._torch.current():
            tensors = {  # copies, as a program may work in place
                name: self._torch.tensor(array).to(dtype, copy=True)
                for (name, dtype), array in zip(self._dtypes.items(), arrays, strict=True)
            }
            flat = [tensors[each.name] if isinstance(each, TensorArgument) else each.value for each in self._arguments]
            arguments, keywords = tree_unflatten(flat, self._structure)
            leaves, _ = tree_flatten_with_path(self._module(*arguments, **keywords))
            self._refuse_state()
            return {_name(keys): from_tensor(leaf) for keys, leaf in leaves if isinstance(leaf, torch.Tensor)}

    def _refuse_state(self) -> None:
        """After the first run only."""
        for name, (buffer, before) in self._buffers.items():
            if not torch.allclose(buffer, before, rtol=0, atol=0, equal_nan=True):
                fix = "Call .eval() on the model before exporting it. A model with state belongs in a `python` class."
                raise PipelineError(f"{self._file} changes its own '{name}' each time that it runs", fix=fix)
        self._buffers = {}


def _input(example: Any) -> Input:
    shape = tuple(side if isinstance(side, int) else None for side in example.shape)
    return Input(shape, from_tensor(torch.empty(1, dtype=example.dtype)).dtype)


def _name(keys: Sequence[Any]) -> str:
    """A dict's keys, or a named tuple's fields; `output_0` for a tuple's first item, and `output` for a lone tensor."""
    words = [str(getattr(key, "key", getattr(key, "name", getattr(key, "idx", "")))) for key in keys]
    return "_".join(words if words and not words[0].isdecimal() else ["output", *words])
