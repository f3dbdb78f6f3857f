"""`Program`: a model from a file, which turns arrays into arrays."""

from __future__ import annotations

import abc
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from crossframe import Array, ArrayType, Machine


class Input(NamedTuple):
    shape: tuple[int | None, ...]
    """None is any length."""
    dtype: np.dtype[np.generic]

    def fits(self, shape: Sequence[int | None]) -> bool:
        pairs = zip(self.shape, shape, strict=False)
        return len(shape) == len(self.shape) and all(None in pair or pair[0] == pair[1] for pair in pairs)

    def __str__(self) -> str:
        return f"{self.dtype.name} [{', '.join(str(side or 'any') for side in self.shape)}]"


class Program(abc.ABC):
    def __init__(self, machine: Machine, inputs: Mapping[str, Input]) -> None:
        self.machine, self.inputs = machine, inputs
        self._trials: dict[tuple[tuple[int, ...], ...], dict[str, ArrayType]] = {}

    @abc.abstractmethod
    def run(self, arrays: Sequence[Array]) -> dict[str, Array]:
        """`arrays` are contiguous, and in the order and types of `inputs`. It leaves them as they are."""

    def results_for(self, shapes: Sequence[tuple[int, ...]]) -> dict[str, ArrayType]:
        """What it gives for zeros of these shapes. Files often leave their outputs' sizes open."""
        if (key := tuple(shapes)) not in self._trials:
            with self.machine.current(with_gl=False):
                wanted = zip(shapes, self.inputs.values(), strict=True)
                results = self.run([self.machine.xp.zeros(shape, each.dtype) for shape, each in wanted])
            self._trials[key] = {name: ArrayType(array.shape, array.dtype) for name, array in results.items()}
        return self._trials[key]


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
