"""Encoding JPEG files with nvJPEG, from frames on the GPU."""

from __future__ import annotations

import ctypes
import os
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...arrays import Array
from ...errors import MachineError
from ...formats import Image
from ..files import image_threads, unwritable
from ..image.image_tags import FileTags
from ..image.image_writer import Options, sample_jpeg
from ..image.jpeg_header import PROGRESSIVE, SUBSAMPLINGS, JpegHeader, Unsuitable, end_of_tags
from . import nvjpeg
from .nvjpeg import PlanePointers, call, plane_pointers

if TYPE_CHECKING:
    from ...cuda import Device

_GREY = 6
"""Of `nvjpegChromaSubsampling_t`."""
_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | getattr(os, "O_BINARY", 0)
_MOST_EXIF = 65_536
_MOST_THREADS = 4
"""More only take the GIL from each other."""


class JpegEncoder:
    """Encodes `rgba8` or `r8` frames as JPEG files on the GPU, with the tags and settings of `write_image`.

    The encoder serves as the `Packing` of a sink that sets `threads_on_gpu`. `image` describes the frames. The
    constructor raises `MachineError`, with the reason, if nvJPEG cannot do the work.
    """

    def __init__(
        self, device: Device | None, image: Image, *, quality: int | None = None, options: Options | None = None
    ) -> None:
        device = nvjpeg.require(device)
        self._workspaces = nvjpeg.Workspaces(device, self._workspace)
        self._xp = device.xp
        self._image, self._sample = image, sample_jpeg(image, quality, options)
        self._tags = self._tags_for(None)
        try:
            self._header = JpegHeader.of(self._sample)._replace(size=image.size)
        except Unsuitable as cause:
            raise MachineError(f"with these `options` {cause}") from None
        self._pitch, self._rows = nvjpeg.padded(image.size)
        self._count = 3 if self._header.step else 1
        self.nbytes = self._count * self._pitch * self._rows
        """The size of one frame's planes."""
        self.threads = min(image_threads(), _MOST_THREADS)
        """How many threads should call `write` at once."""
        self._transparent: Array = None

    def _workspace(self, device: Device) -> _Workspace:
        return _Workspace(device, self._sample, self._header, len(self._tags) + _MOST_EXIF)

    def convert(self, source: Array, target: Array) -> None:
        """Turn the frame `source` into planes in `target`, on the current stream."""
        (width, height), step = self._header.size, self._header.step
        if step is None:
            target.reshape(self._rows, self._pitch)[:height, :width] = source
            return
        if self._transparent is None:
            self._transparent = self._xp.zeros(1, np.int32)
        threads = -(-width // step[0]), -(-height // step[1])
        numbers = width, height, self._pitch, self._rows, *step
        pack = nvjpeg.launcher("pack", source.dtype, threads, numbers)
        pack(target.data.ptr, self._xp.ascontiguousarray(source), self._transparent)

    def _tags_for(self, exif_from: Path | None) -> bytes:
        """A file's first bytes, up to its tables."""
        sample = FileTags.of(self._image, self._image, exif_from).in_jpeg(self._sample)
        return sample[: end_of_tags(sample)]

    def write(self, path: Path, planes: Array, exif_from: Path | None = None) -> None:
        """Write planes from `convert` as a file. Any thread may call it. `exif_from` is as for `write_image`."""
        tags = self._tags_for(exif_from) if exif_from else self._tags
        with self._workspaces.borrow() as workspace:
            data = workspace.encode(plane_pointers(planes.data.ptr, self._header.size, self._count), tags)
            try:  # every call to the system gives the GIL away, and `open` makes more
                descriptor = os.open(path, _NEW_FILE, 0o666)
                try:
                    while data:
                        data = data[os.write(descriptor, data) :]
                finally:
                    os.close(descriptor)
            except OSError as error:
                raise unwritable(path, str(error.strerror)) from None

    def saw_transparency(self) -> bool:
        """Whether any frame that has been converted had transparency, which JPEG drops."""
        return self._transparent is not None and bool(self._transparent.get()[0])

    def close(self) -> None:
        """Release nvJPEG's encoders and their memory."""
        self._workspaces.close()
        self._transparent = None


class _Workspace(nvjpeg.Workspace):
    def __init__(self, device: Device, sample: bytes, header: JpegHeader, most_tags: int) -> None:
        """`most_tags` is how many bytes are kept free before nvJPEG's."""
        super().__init__(device)
        stream = self.stream_handle
        self._size, self._subsampling = header.size, SUBSAMPLINGS.index(header.step) if header.step else _GREY
        self._state = self.create("EncoderState", after=[stream])
        self._params = self.create("EncoderParams", after=[stream])
        parsed = self.create("JpegStream")
        call("JpegStreamParse", self.handle, sample, ctypes.c_size_t(len(sample)), 0, 0, parsed)
        call("EncoderParamsSetSamplingFactors", self._params, self._subsampling, stream)
        if header.coding == PROGRESSIVE:
            call("EncoderParamsSetEncoding", self._params, PROGRESSIVE, stream)
            call("EncoderParamsSetOptimizedHuffman", self._params, 1, stream)
        call("EncoderParamsCopyQuantizationTables", self._params, parsed, stream)
        self._start, self._room = most_tags, ctypes.c_size_t()
        call("EncodeGetBufferSize", self.handle, self._params, *self._size, ctypes.byref(self._room))
        memory = np.empty(most_tags + self._room.value, np.uint8)
        self._file, self._address = memory.data, ctypes.c_void_p(memory.ctypes.data + most_tags)

    def encode(self, planes: PlanePointers, tags: bytes) -> memoryview:
        """The file, with these tags in place of nvJPEG's. The next call overwrites it."""
        encoder, stream, length = (self.handle, self._state), self.stream_handle, ctypes.c_size_t(self._room.value)
        call("EncodeYUV", *encoder, self._params, ctypes.byref(planes), self._subsampling, *self._size, stream)
        call("EncodeRetrieveBitstream", *encoder, self._address, ctypes.byref(length), stream)
        self.wait()
        tables = self._start + end_of_tags(self._file[self._start :])
        data = self._file[tables - len(tags) : self._start + length.value]
        data[: len(tags)] = tags
        return data
