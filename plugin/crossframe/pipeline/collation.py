"""How torch's `DataLoader` makes a batch of frames."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

from ..arrays import to_numpy
from ..links import is_ragged, is_text
from .caller import RenderedFrame


def offer_to_torch() -> None:
    """Add frames to the types that `default_collate` knows, if the program has imported torch."""
    if collate := sys.modules.get("torch.utils.data._utils.collate"):
        collate.default_collate_fn_map.setdefault(RenderedFrame, _collate)


def _collate(frames: Sequence[RenderedFrame], **_: Any) -> Any:
    """One tensor; a list for ragged arrays or text. A worker gives host memory, which outlives it and can be pinned."""
    import torch

    kind = frames[0].image
    if is_text(kind):
        return [frame.array.tolist() for frame in frames]
    in_worker = torch.utils.data.get_worker_info() is not None
    tensors = [torch.from_numpy(to_numpy(frame.array)) if in_worker else torch.from_dlpack(frame) for frame in frames]
    return tensors if is_ragged(kind) else torch.utils.data.default_collate(tensors)
