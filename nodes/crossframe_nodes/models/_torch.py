"""Running torch on the engine's device and stream."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from crossframe import Array, FallbackWarning, Machine, as_array, to_numpy


class TorchDevice:
    def __init__(self, machine: Machine) -> None:
        self.device, self._stream = torch.device("cpu"), None
        if machine.cuda and torch.cuda.is_available():
            self.device = torch.device("cuda", machine.cuda.ordinal)
            self._stream = torch.cuda.ExternalStream(machine.cuda.stream.ptr, self.device)
        elif machine.cuda:
            text = "the model runs on the CPU, as this torch cannot use the GPU. Install a build for the driver's CUDA."
            warnings.warn(text, FallbackWarning, stacklevel=1)

    @contextlib.contextmanager
    def current(self) -> Iterator[None]:
        with torch.no_grad(), torch.cuda.stream(self._stream) if self._stream else contextlib.nullcontext():
            yield

    def tensor(self, array: Array) -> Any:
        """A view on the GPU. In host memory it is a copy, as torch has no read-only tensors."""
        return torch.from_dlpack(array) if self._stream else torch.from_numpy(np.array(to_numpy(array)))


def from_tensor(tensor: Any) -> Array:
    """bfloat16, which no link carries, becomes float32."""
    return as_array(tensor.float() if tensor.dtype == torch.bfloat16 else tensor)
