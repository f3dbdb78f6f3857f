"""Running a pipeline over ComfyUI's tensors."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import torch

from ...arrays import as_array
from ...errors import PipelineError, UsageError
from ...interop.machine import Machine
from ...limits import MAX_WINDOW
from ...pipeline.ports import CallersArray
from ...plan.host_memory import free_host_memory
from ...plan.plan import Plan, make_plan
from ...plan.request import Request, Wanted
from ...recoding import recode
from ...run.calls import Caller
from ...run.instances import Instances
from ...run.run import Run
from ...spec.document import Document
from ...spec.nodes import input_nodes
from ...spec.settings import read_settings
from ..ends import final_picture
from .progress import Progress
from .source import with_batch


class Result(NamedTuple):
    image: Any
    mask: Any
    files: set[Path]
    """Those that the run depended on."""


def run_batch(document: Document, image: Any, mask: Any) -> Result:
    """Each call has its own context and nodes, so it leaves no state behind, and gives its memory back."""
    tensors = _checked(image, mask)
    names = _names_for(document, tensors)
    devices = [tensor.device for tensor in tensors.values()] or [torch.device("cpu")]
    ordinal = next((device.index for device in devices if device.type == "cuda"), "auto")
    with ExitStack() as stack:
        machine = stack.enter_context(Machine(ordinal, read_settings(document).route))
        stack.enter_context(machine.current(with_gl=False))
        if machine.cuda:
            stack.callback(machine.xp.get_default_memory_pool().free_all_blocks)
            machine.cuda.join_streams()
        for role, name in names.items():
            document = with_batch(document, name, as_array(tensors[role]))
        results, progress = _Results(), Progress()
        run = stack.enter_context(Run(machine, Instances(machine), caller=results, observer=progress))
        plan = make_plan(document, Request((Wanted(None),)), machine, run.instances)
        results.allocate(plan, image, devices[0], progress.frame_done)
        if machine.cuda:
            machine.cuda.join_streams()  # torch may still be using what it has just handed out
        run.load(make_plan(document, Request((Wanted(None),), window=_window(plan, machine)), machine, run.instances))
        with run.current(), progress.interruptible():
            while not run.done:
                run.turn()
            run.finish()
        return Result(*results.finished(), _files(run))


def _checked(image: Any, mask: Any) -> dict[str, Any]:
    if image is not None and (image.ndim != 4 or image.shape[3] not in (1, 3, 4) or not image.numel()):
        fix = "An IMAGE is [batch, height, width, channels], with 3 or 4 channels."
        raise UsageError(f"the image has the shape {list(image.shape)}", fix=fix)
    if mask is not None and (mask.ndim not in (2, 3) or not mask.numel()):
        raise UsageError(f"the mask has the shape {list(mask.shape)}", fix="A MASK is [batch, height, width].")
    both = {"image": image, "mask": mask if mask is None or mask.ndim == 3 else mask[None]}
    tensors = {role: tensor for role, tensor in both.items() if tensor is not None}
    if len({len(tensor) for tensor in tensors.values()} - {1}) > 1:
        raise UsageError(f"there are {len(image)} images and {len(mask)} masks", fix="Give as many, or one of either.")
    return tensors


def _names_for(document: Document, tensors: Mapping[str, Any]) -> dict[str, str]:
    """The `input` node for each tensor. Of two, the one named `mask` takes the mask."""
    inputs = input_nodes(document)
    names = sorted(inputs, key=lambda name: name == "mask")
    if len(names) != len(tensors) or any(inputs.values()) or names[1:] not in ([], ["mask"]):
        raise PipelineError(
            f"the workflow links {' and '.join(tensors) or 'nothing'}, "
            f"and the file's `input` nodes are: {', '.join(inputs) or 'none'}",
            fix="Have one `input` node, for pictures, for each that is linked. Of two, name one `mask`.",
            where=document.locate("nodes"),
        )
    return dict(zip(tensors, names, strict=True))


def _window(plan: Plan, machine: Machine) -> int:
    """The whole batch, or as much of it as fits in half the free memory."""
    rings = plan.allocations.items()
    each = sum((ring.shared_windows + ring.private_windows) * port.type.nbytes for port, ring in rings)
    return max(min(_free_memory(machine) // 2 // max(each, 1), MAX_WINDOW), 1)


def _free_memory(machine: Machine) -> int:
    return machine.cuda.free_memory() if machine.cuda else free_host_memory()


def _files(run: Run) -> set[Path]:
    files = set(run.plan.inputs)
    for instance in run.instances.everyone():
        files.update(instance.files_to_watch(), *(scope.sources for scope in instance.scopes))
    return files


class _Results(Caller):
    """Writes each frame of the pipeline's end straight into an IMAGE and a MASK."""

    def allocate(self, plan: Plan, given: Any, device: Any, frame_done: Callable[[int, int], None]) -> None:
        """`given` is the IMAGE that came in, if any."""
        self._type, self._frame_done, self._count = final_picture(plan), frame_done, 0
        if plan.frames is None:
            raise PipelineError(
                "the pipeline has no end in time", fix="Give it `frames:`.", where=plan.flat.document.locate()
            )
        shape = len(plan.frames), self._type.height, self._type.width
        channels = 4 if given is not None and given.shape[3] == 4 else 3
        self._image = torch.empty((*shape, channels), dtype=torch.float32, device=device)
        self._mask = torch.empty(shape, dtype=torch.float32, device=device)
        self._arrays = as_array(self._image), as_array(self._mask)

    def take(self, position: int, frame: Any) -> None:
        frame = recode(frame, self._type, self._type.replace(premultiplied=False))
        images, masks = self._arrays
        CallersArray(images[self._count]).write_from(frame)
        CallersArray(masks[self._count]).write_from(frame if frame.ndim == 2 else frame[..., 3])
        self._count += 1
        self._frame_done(self._count, len(images))

    def finished(self) -> tuple[Any, Any]:
        """ComfyUI's mask of a picture with alpha is 1 where that is transparent."""
        image, mask = (each[: self._count].nan_to_num_().clamp_(0, 1) for each in (self._image, self._mask))
        return image, mask.neg_().add_(1) if self._type.format.channels == 4 else mask
