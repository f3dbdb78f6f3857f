"""A CUDA kernel's arguments. A launch passes raw bytes, so `gain: 2` must become the declared `float`."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_QUALIFIERS = {"const", "volatile", "signed", "__restrict__", "__restrict", "__grid_constant__"}
_SPELLINGS = {
    "bool": "bool",
    "float16": "half,__half",
    "float32": "float",
    "float64": "double",
    "int8": "char,int8_t",
    "uint8": "uchar,unsigned char,uint8_t",
    "int16": "short,int16_t",
    "uint16": "ushort,unsigned short,uint16_t",
    "int32": "int,int32_t",
    "uint32": "uint,unsigned,unsigned int,uint32_t",
    "int64": "long,long long,int64_t",
    "uint64": "unsigned long,unsigned long long,uint64_t,size_t",
}
_DTYPES = {name: np.dtype(dtype) for dtype, names in _SPELLINGS.items() for name in names.split(",")}


@dataclass(frozen=True)
class Argument:
    name: str
    type: str
    pointer: bool
    dtype: np.dtype[Any] | None
    """None for a type of the user's own."""
    count: int

    def annotation(self) -> Any:
        """What the pipeline file may give for it."""
        assert self.dtype is not None
        single: Any = {"f": float, "b": bool}.get(self.dtype.kind)
        single = single or Annotated[int, Field(ge=np.iinfo(self.dtype).min, le=np.iinfo(self.dtype).max)]
        return (
            single if self.count == 1 else Annotated[list[single], Field(min_length=self.count, max_length=self.count)]
        )

    def pack(self, value: Any) -> Any:
        assert self.dtype is not None
        if self.count == 1:
            return self.dtype.type(value)
        return np.array(value, self.dtype).view([("", self.dtype)] * self.count)  # CuPy passes one record by value


def find_kernels(source: str) -> dict[str, list[Argument]]:
    declaration = r"__global__\s[^;{]*?(?<!\w)(?!__launch_bounds__)(\w+)\s*\(([^()]*)\)\s*\{"
    return {
        match[1]: [_argument(text) for text in match[2].split(",") if text.strip()]
        for match in re.finditer(declaration, _COMMENT.sub(" ", source))
    }


def _argument(text: str) -> Argument:
    *words, name = [word for word in re.findall(r"[\w:]+", text) if word not in _QUALIFIERS] or [""]
    spelled = " ".join(words)
    base, count = (spelled[:-1], int(spelled[-1])) if spelled.endswith(("2", "3", "4")) else (spelled, 1)
    return Argument(name, spelled, "*" in text or "[" in text, _DTYPES.get(base), count)
