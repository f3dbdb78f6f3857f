"""The messages of docs/reference/sharing-protocol.md. Unknown keys are ignored, so that keys can be added."""

from __future__ import annotations

from fractions import Fraction
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, TypeAdapter

from ..colorimetry import Curve
from ..formats import FORMATS, FormatName, Image
from ..limits import MAX_FRAME_SIDE

VERSION = 1
MAX_MESSAGE_BYTES = 65_536
MAX_SLOTS = 64
MAX_RECEIVERS = 16

_Count = Annotated[int, Field(ge=0, lt=2**63)]
_Positive = Annotated[int, Field(ge=1, lt=2**63)]
_Side = Annotated[int, Field(ge=1, le=MAX_FRAME_SIDE)]


class Message(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True)
    type: str


class Offer(Message):
    type: Literal["offer"] = "offer"
    version: int
    width: _Side
    height: _Side
    format: FormatName
    colorspace: str
    premultiplied: bool
    primaries: Annotated[tuple[FiniteFloat, ...], Field(min_length=8, max_length=8)] | None = None
    curve: Annotated[tuple[FiniteFloat, ...], Field(min_length=5, max_length=5)] | None = None
    fps: tuple[_Positive, _Positive]
    slots: Annotated[int, Field(ge=1, le=MAX_SLOTS)]
    memory: list[str]
    gpu: Annotated[str, Field(pattern="^[0-9a-f]{32}$")] | None = None

    @property
    def image(self) -> Image:
        image = Image(self.width, self.height, FORMATS[self.format], self.colorspace, self.premultiplied)
        return image.replace(primaries=self.primaries, curve=self.curve and Curve(*self.curve))

    @property
    def rate(self) -> Fraction:
        return Fraction(*self.fps)


class Request(Message):
    type: Literal["request"] = "request"
    version: int
    memory: str


class Buffers(Message):
    type: Literal["buffers"] = "buffers"
    size: _Positive


class Refusal(Message):
    type: Literal["refusal"] = "refusal"
    reason: str


class Ready(Message):
    type: Literal["ready"] = "ready"


class Filled(Message):
    type: Literal["frame"] = "frame"
    slot: _Count
    index: _Count
    time: tuple[_Count, _Positive]
    dropped: _Count = 0
    meta: dict[str, Any] = Field(default_factory=dict)


class Release(Message):
    type: Literal["release"] = "release"
    slot: _Count


class End(Message):
    type: Literal["end"] = "end"


class Failure(Message):
    type: Literal["error"] = "error"
    reason: str


ANY_MESSAGE: TypeAdapter[Message] = TypeAdapter(
    Annotated[
        Offer | Request | Buffers | Refusal | Ready | Filled | Release | End | Failure, Field(discriminator="type")
    ]
)
