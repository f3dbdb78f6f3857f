"""What a Hugging Face model gives for each task, and how its result becomes that."""

from __future__ import annotations

import abc
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from crossframe import FORMATS, Array, ArrayType, Image, NodeContext, as_array

from ._hub_model import HubModel, features_of
from ._params import ModelParams


class Batch(NamedTuple):
    params: ModelParams
    arguments: dict[str, Any]
    """The prepared pictures."""
    outputs: Sequence[Array]
    rows: dict[int, list[int]]
    """To fill: each frame's rows, for each ragged output."""


class Task(abc.ABC):
    def __init__(self, ctx: NodeContext, model: HubModel) -> None:
        self.ctx, self.model = ctx, model

    @abc.abstractmethod
    def describe(self) -> dict[str, Image | ArrayType]: ...

    @abc.abstractmethod
    def fill(self, batch: Batch) -> None: ...

    def plane(self) -> Image:
        """A number for each pixel of the input."""
        return Image(*self.ctx.require_picture(0).size, FORMATS["r32f"], "data")

    def predict(self, batch: Batch) -> Any:
        """The model's result, in float32."""
        result = self.model.network()(**batch.arguments)
        for name, value in list(result.items()):
            if isinstance(value, torch.Tensor) and value.is_floating_point() and "hidden_state" not in name:
                result[name] = value.float()
        return result

    def put(self, target: Array, tensor: Any) -> None:
        target[...] = as_array(tensor.float(), self.ctx.xp)


class Classification(Task):
    def describe(self) -> dict[str, Image | ArrayType]:
        labels = self.model.labels
        return {"scores": ArrayType((len(labels),), tags={"labels": labels}), "label": ArrayType((), "text")}

    def fill(self, batch: Batch) -> None:
        labels, logits = self.model.labels, self.predict(batch).logits
        independent = len(labels) == 1 or self.model.config.problem_type == "multi_label_classification"
        if self.model.config.problem_type == "regression":
            self.put(batch.outputs[0], logits)
        else:
            self.put(batch.outputs[0], logits.sigmoid() if independent else logits.softmax(-1))
        if self.ctx.outputs_read[1]:  # it makes the host wait for the GPU
            batch.outputs[1][...] = [labels[index] for index in logits.argmax(-1).tolist()]


class Detection(Task):
    def describe(self) -> dict[str, Image | ArrayType]:
        config = self.model.config
        self._most = getattr(config, "num_queries", None) or getattr(config, "num_detection_tokens", 100)
        return {"boxes": ArrayType((self._most, 6), ragged=True, tags={"labels": self.model.labels})}

    def fill(self, batch: Batch) -> None:
        sizes = [self.ctx.inputs[0].shape[:2]] * len(batch.outputs[0])
        found = self.model.processor.post_process_object_detection(self.predict(batch), batch.params.threshold, sizes)
        for each, target in zip(found, batch.outputs[0], strict=True):
            rows = torch.column_stack([each["boxes"], each["scores"], each["labels"].float()])
            rows = rows[each["scores"].argsort(descending=True, stable=True)[: self._most]]
            batch.rows.setdefault(0, []).append(len(rows))
            if len(rows):
                self.put(target[: len(rows)], rows)


class Features(Task):
    def describe(self) -> dict[str, Image | ArrayType]:
        return {"features": ArrayType((self.model.feature_count,))}

    def fill(self, batch: Batch) -> None:
        self.put(batch.outputs[0], features_of(self.model.network(), batch.arguments))


class Depth(Task):
    def describe(self) -> dict[str, Image | ArrayType]:
        return {"depth": self.plane()}

    def fill(self, batch: Batch) -> None:
        (target,) = batch.outputs
        found = self.model.processor.post_process_depth_estimation(
            self.predict(batch), [target.shape[1:]] * len(target)
        )
        self.put(target, torch.stack([each["predicted_depth"] for each in found]).reshape(target.shape))


class Segmentation(Task):
    def describe(self) -> dict[str, Image | ArrayType]:
        return {"segments": self.plane().replace(exact=True, tags={"labels": self.model.labels})}

    def fill(self, batch: Batch) -> None:
        (target,) = batch.outputs
        sizes = [target.shape[1:]] * len(target)
        found = self.model.processor.post_process_semantic_segmentation(self.predict(batch), target_sizes=sizes)
        self.put(target, torch.stack(found))


TASKS: dict[str, type[Task]] = {
    kind.__name__.lower(): kind for kind in (Classification, Detection, Features, Depth, Segmentation)
}
