"""The keys of `model`."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PlainValidator, TypeAdapter, ValidationInfo, WithJsonSchema

from crossframe import AnyPath, ArrayKeys, InputFile, NodeContext, Params

from .._values import Unit

_SUFFIXES = (".onnx", ".pt2")
_OTHER_FORMATS = (".pt", ".pth", ".bin", ".ckpt", ".pkl", ".safetensors", ".tflite", ".engine")
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


def _model(value: Any, info: ValidationInfo) -> Path | str:
    """A path for a file or a folder, and text for a name on the hub."""
    path = TypeAdapter(AnyPath).validate_python(value, context=info.context)
    if os.path.isdir(path):
        return path
    if path.suffix.lower() in _SUFFIXES:
        return TypeAdapter(InputFile).validate_python(value, context=info.context)
    if os.path.exists(path) or path.suffix.lower() in _OTHER_FORMATS:
        raise ValueError(
            f"{path.name} is neither an .onnx nor a .pt2 file. Export the model with torch.onnx.export or"
            " torch.export.save, name the folder that has its config.json, or load it in a `python` node"
        )
    if not (isinstance(value, str) and _HUB_NAME.fullmatch(value)):
        raise ValueError(f"there is no folder {path}, and a name on the hub looks like facebook/detr-resnet-50")
    return str(value)


class ModelParams(Params):
    model: Annotated[Path | str, PlainValidator(_model), WithJsonSchema({"type": "string"})]
    """An `.onnx` file, a `.pt2` file from `torch.export.save`, or a Hugging Face model: its name or its folder."""
    batch: int | None = Field(None, ge=1, le=1024)
    """Run the model on this many frames at once."""
    task: Literal["classification", "detection", "features", "depth", "segmentation"] | None = None
    """What a Hugging Face model gives. By default what it was trained for; a classifier can also give `features`."""
    threshold: Unit = 0.5
    """For detection: keep the boxes whose score is above this level."""
    precision: Literal["float32", "float16", "bfloat16"] = "float32"
    """What a Hugging Face model computes in. Its outputs are always float32."""
    revision: str | None = Field(None, min_length=1)
    """The branch, tag or commit of a model on the hub."""
    outputs: Annotated[list[str] | dict[str, ArrayKeys | None], Field(min_length=1)] | None = None
    """Which of a model file's outputs to give; by default all. An output whose number of rows varies needs a `shape`
    and `ragged: true`."""


def refuse_keys(ctx: NodeContext, params: ModelParams, reason: str, *keys: str) -> None:
    """Raise an error if the node has one of these keys, its own or the common ones."""
    for key in keys:
        if key in params.model_fields_set if key in ModelParams.model_fields else getattr(ctx, key):
            raise ctx.error(f"`{key}` does not apply: {reason}", key, fix="Leave it out.")
