"""A pipeline that feeds a model, beside the model alone; and a dataset's next index, beside frames in sequence."""

from __future__ import annotations

import contextlib
import copy
import functools
import importlib.util
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import crossframe
from harness import Row, medians, seconds

BATCH, FRAMES = 64, 4096
HD = 1920, 1080
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
WAVES = """
void mainImage(out vec4 colour, vec2 at) {
    colour = vec4(0.5 + 0.5 * sin(at.xyx / vec3(31, 47, 5) + iTime * vec3(3, 5, 7)) * cos(iTime * 11.0), 1);
}
"""
DRAW = {"type": "shader", "code": WAVES}
TENSOR = {"type": "tensor", "size": "224x224", "fit": "cover", "dtype": "float16", "mean": MEAN, "std": STD}


@functools.cache
def resnet(device: str) -> Any:
    """ResNet-50 with random weights, in its fastest layout. Its norms are fitted, so its results follow its input."""
    import torch
    import torchvision

    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = True
    model = torchvision.models.resnet50().to(device)
    for name, module in model.named_modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
            torch.nn.init.constant_(module.weight, 0.2 if name.endswith("bn3") else 1.0)
    with torch.no_grad():
        model(torch.randn(BATCH, 3, 224, 224, device=device))
    return model.eval().half().to(memory_format=torch.channels_last)


class Net:
    def __init__(self, device: str) -> None:
        self.model = resnet(device)

    def __call__(self, x: Any) -> Any:
        import torch

        with torch.inference_mode():
            return self.model(torch.from_dlpack(x))


def check_model(pipeline: crossframe.Pipeline, device: str) -> None:
    """Three batches, against torchvision's own preparation of the shader's frames and the model in float32."""
    import torch
    from torchvision.transforms.v2 import functional

    model, before = copy.deepcopy(resnet(device)).float(), None
    for picture, x, y in pipeline.frames("draw", "x", "y", frames=range(3 * BATCH)):
        rgb = torch.from_dlpack(picture).permute(2, 0, 1)[:3] / 255
        prepared = functional.normalize(functional.resize(functional.center_crop(rgb, 1080), 224), MEAN, STD)
        with torch.inference_mode():
            logits = model(prepared[None])[0]
        error = (torch.from_dlpack(y) - logits).norm()
        if not (torch.from_dlpack(x) - prepared).abs().max() < 2e-3 or not error < 0.02 * logits.norm():
            raise AssertionError(f"frame {picture.index} is wrong")
        if before is not None and not error < (torch.from_dlpack(y) - before).norm():
            raise AssertionError(f"frame {picture.index} has the result of the frame before it")
        before = logits


def model_row() -> Row:
    import torch

    nodes = {
        "draw": DRAW,
        "x": {**TENSOR, "input": "draw"},
        "y": {"type": "python", "function": Net, "input": "x", "batch": BATCH, "history": 0, "shape": [1000]},
        "out": {"type": "discard", "input": "y"},
    }
    with crossframe.open_pipeline({"size": HD, "frames": FRAMES, "nodes": nodes}) as pipeline:
        device = f"cuda:{pipeline.machine.cuda.ordinal}"
        check_model(pipeline, device)
        model = resnet(device)
        batch = torch.randn(BATCH, 3, 224, 224, device=device).half().to(memory_format=torch.channels_last)

        def alone() -> None:
            with torch.inference_mode():
                for _ in range(FRAMES // BATCH):
                    model(batch)
            torch.cuda.synchronize()

        times = medians({"ours": lambda: pipeline.render().seconds, "alone": lambda: seconds(alone)}, rounds=3)
    ours, theirs = (times[name] / FRAMES * 1e6 for name in ("ours", "alone"))
    return Row("Shader, `tensor`, ResNet-50 (float16, batch 64), 1080p", "the model alone", ours, theirs, at_least=0.6)


def dataset_row(work: str, pipeline: crossframe.Pipeline) -> Row:
    """Both times include starting the run."""
    data = pipeline.dataset("x")
    count = len(data)
    for frame in pipeline.frames("x"):
        if not np.array_equal(crossframe.to_numpy(frame), crossframe.to_numpy(data[frame.index])):
            raise AssertionError(f"frame {frame.index} is wrong")

    def by_index() -> None:
        data = pipeline.dataset("x")
        for index in range(count):
            data[index]

    def in_sequence() -> None:
        for _ in pipeline.frames("x"):
            pass

    times = medians({"ours": lambda: seconds(by_index), "theirs": lambda: seconds(in_sequence)})
    ours, theirs = (times[name] / count * 1e6 for name in ("ours", "theirs"))
    return Row(f"A dataset's next index: {work}", "`frames()`", ours, theirs, at_least=1)


def run() -> list[Row]:
    with crossframe.Machine() as machine:
        on_gpu = machine.cuda is not None
    rows = [model_row()] if on_gpu and importlib.util.find_spec("torchvision") else []
    size, count = (HD, 2048) if on_gpu else ((640, 360), 96)
    with contextlib.ExitStack() as owner:
        clip = Path(owner.enter_context(tempfile.TemporaryDirectory())) / "clip.mp4"
        nodes = {
            "draw": DRAW,
            "x": {**TENSOR, "input": "draw"},
            "out": {"type": "write", "input": "draw", "path": clip},
        }
        drawn = owner.enter_context(crossframe.open_pipeline({"size": size, "frames": count, "nodes": nodes}))
        rows.append(dataset_row(f"shader and `tensor`, {size[1]}p", drawn))
        drawn.render(range(min(count, 240)))
        nodes = {"clip": {"type": "read", "path": clip}, "x": {**TENSOR, "input": "clip"}}
        decoded = owner.enter_context(crossframe.open_pipeline({"nodes": nodes}))
        rows.append(dataset_row(f"H.264 and `tensor`, {size[1]}p", decoded))
    return rows
