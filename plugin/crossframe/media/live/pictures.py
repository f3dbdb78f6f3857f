"""`LivePictures`: a live source's decoded frames, whatever their size and format, as the pictures of its node."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ...arrays import Array, store
from ..fit import FitMode, place
from ..surfaces import SURFACES, in_our_context
from ..video_in.deinterlace import Deinterlacer
from ..video_in.device_decoders import DeviceFrame, Uploader, nvdec_engines, on_surface
from ..video_in.device_video import DeviceUnpacker, repays_nvdec, warn_of_refusal
from ..video_in.pictures import Pictures
from ..video_in.video_probe import Picture

if TYPE_CHECKING:
    from ...cuda import Device

BLACK = object()
"""In place of a prepared frame."""


class LivePictures(Pictures):
    """The decoding thread calls `prepare`, and the loop `put`."""

    def __init__(self, picture: Picture, fit: FitMode | None, deinterlace: bool | Literal["fields"], name: str) -> None:
        super().__init__(picture, None, fit, deinterlace, name)
        self.hwaccel: Any = None
        self._device: Device | None = None
        self._unpacker: DeviceUnpacker | None = None
        self._recent: dict[int, tuple[Any, Fraction]] = {}
        self._fields = Deinterlacer(lambda at: self._recent[at][0], sys.maxsize, picture, deinterlace == "fields")

    def use(self, device: Device | None, codec: str, hardware: bool | str, is_data: bool) -> None:
        """Choose where frames are decoded and converted."""
        self._device, self._is_data = device, is_data
        if device and self.is_plain and self.planes.is_supported:
            self._unpacker, self._uploader = DeviceUnpacker(self.planes, device), Uploader(self.planes, device)
            may = self.picture.layout.name in SURFACES and not self.deinterlace
            if may and (hardware is True or (hardware and repays_nvdec(codec, self.image))):
                with device.current():
                    self.hwaccel = in_our_context(device.ordinal) if nvdec_engines(device.ordinal) else None
        self._insists = hardware is True
        if not self.hwaccel:
            self.do_without_nvdec(
                "it is resized, deinterlaced or not 4:2:0" if device else "there is no NVIDIA GPU in use"
            )

    def do_without_nvdec(self, reason: str) -> None:
        self.hwaccel = None
        if self._insists:
            warn_of_refusal(self.name, reason)

    def whole_frames(self, frame: Any, stamp: Fraction) -> Iterator[tuple[Any, Fraction]]:
        """The frame itself; or, with `deinterlace`, the pictures of the one before it."""
        if not self.deinterlace:
            yield frame, stamp
            return
        recent, count = self._recent, 1 + (self.deinterlace == "fields")
        recent[(index := max(recent, default=-1)) + 1] = frame, stamp
        recent.pop(index - 2, None)
        for field in range(count if index >= 0 else 0):
            start = recent[index][1]
            yield self._fields.frame(index * count + field), start + (stamp - start) * field / count

    def prepare(self, frame: Any) -> DeviceFrame | Array:
        picture, is_surface = self.picture, frame.format.name == "cuda"
        is_alike = self._unpacker and (frame.width, frame.height) == picture.size
        if is_surface:
            is_alike = is_alike and frame.sw_format.name == SURFACES[self.planes.layout.name]
        if is_alike and self._device and (color := self.plain_color(frame, is_surface)):
            if is_surface:
                return on_surface(frame, self.planes, color, picture.crop, self._device)
            return self._uploader.upload(frame, color, picture.crop)
        if is_surface:
            frame = frame.reformat(
                format=next((k for k, v in SURFACES.items() if v == frame.sw_format.name), "yuv444p")
            )
        array = self.convert(frame, self._is_data)
        if self._device and array.shape != self.image.shape:
            place(whole := np.empty(self.image.shape, self.image.dtype), array, picture.layout.alpha)
            return whole
        return array

    def _fit_for(self, size: tuple[int, int]) -> FitMode | None:
        """A source that changes its size is not stretched, unless that was asked for."""
        return self._fit or (None if size == self.picture.crop.inside(self.picture.size) else "contain")

    def put(self, prepared: DeviceFrame | Array | None, target: Array) -> None:
        if prepared is None or prepared is BLACK:
            store(target, np.zeros(target.shape[:2], np.uint8))
        elif isinstance(prepared, DeviceFrame):
            assert self._unpacker
            self._unpacker.unpack(prepared, target)
        elif self._device:
            store(target, prepared)
        else:
            place(target, prepared, self.picture.layout.alpha)

    def close(self) -> None:
        if self._unpacker:
            self._unpacker.wait()
