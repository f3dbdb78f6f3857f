"""`Pictures`: from a video's decoded frames to upright pictures of one size, in the first one's colours."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable
from typing import Any, Literal

from ...errors import CrossframeWarning, PipelineError
from ...formats import Image
from ..color import Color
from ..convert import KINDS_KEPT, Layout, Unpacker, cropper
from ..files import failing_as
from ..fit import Fit, FitMode, Placing, WantedSize, chosen, fitted, middle, resize
from ..pixels import Pixels, recode
from ..yuv import Planes
from .video_probe import Picture


class Pictures:
    """`name` is for warnings."""

    def __init__(
        self, picture: Picture, size: WantedSize, fit: FitMode | None, deinterlace: bool | Literal["fields"], name: str
    ) -> None:
        self.picture, self._fit, self.deinterlace, self.name = picture, fit, deinterlace, name
        self.has_fields = picture.field_order != "progressive" and not deinterlace
        """Whether the frames that are converted are interlaced."""
        self._has_warned_of_fields = False
        self._converters: dict[object, tuple[Callable[[Any], Pixels], Placing]] = {}
        self._placing: Placing = (1.0, 1.0), (0.0, 0.0)
        self.set_size(size)

    def set_size(self, size: WantedSize) -> None:
        """Choose another size, before the first frame is read."""
        picture, layout, whole = self.picture, self.picture.layout, self.picture.image()
        self.image = self._with_field_order(fitted(whole, chosen(size, whole), self._fit))
        fields = layout.fields(picture.size[1], self.has_fields)
        keeps_planes = not layout.splits_chroma(picture.crop, fields) and not (self.deinterlace and layout.alpha)
        self.is_plain = self._fit is None and self.image.size == whole.size and keeps_planes
        """Each picture is the decoded planes, or a part of them, with no scaling."""

    @functools.cached_property
    def planes(self) -> Planes:
        """Those of a frame like the first, for converting it on the GPU."""
        picture = self.picture
        return Planes(
            picture.layout, picture.crop.inside(picture.size), picture.color, picture.orientation, self.has_fields
        )

    def _with_field_order(self, image: Image) -> Image:
        """The image with the tag `field_order`, if each of its rows is still a row of one field."""
        if not self.has_fields:
            return image
        whole, order = self.picture.image(), self.picture.upright_field_order
        fit = Fit.of(whole, image.size, self._fit)
        if order and whole.height == fit.crop[1] == fit.scaled[1] == image.height:
            return image.replace(tags={**image.tags, "field_order": order})
        change = "a change of height blends its fields" if order else "turning it upright makes columns of its fields"
        if not self._has_warned_of_fields:
            self._has_warned_of_fields = True
            self._warn(f"is interlaced, and {change}. Set `deinterlace: true`.")
        return image

    def _warn(self, text: str) -> None:
        warnings.warn(f"{self.name} {text}", CrossframeWarning, 1)

    def plain_color(self, frame: Any, is_surface: bool = False) -> Color | None:
        """The colour of a frame that can be converted as the first one is, but for its matrix and range.

        None for one that only `convert` can convert. A surface, in device memory, has had its planes checked.
        """
        picture = self.picture
        if not is_surface and frame.format.name.replace("yuvj", "yuv") != picture.layout.name.replace("yuvj", "yuv"):
            return None
        color = picture.color_of(frame, picture.layout)
        return color if color is picture.color or color.colorimetry == picture.color.colorimetry else None

    def convert(self, frame: Any, is_data: bool) -> Pixels:
        """On the host. The result is smaller than `image` where `fit` leaves bars."""
        color = self.picture.color_of(frame, Layout.of(frame.format.name))
        kind = frame.width, frame.height, frame.format.name, color, is_data
        with failing_as(PipelineError, self.picture.path):
            if kind not in self._converters:
                if len(self._converters) == KINDS_KEPT:
                    del self._converters[next(iter(self._converters))]
                self._converters[kind] = self._converter(frame, color, is_data)
            convert, self._placing = self._converters[kind]
            return convert(frame)

    def _fit_for(self, size: tuple[int, int]) -> FitMode | None:
        return self._fit

    def _converter(self, like: Any, color: Color, is_data: bool) -> tuple[Callable[[Any], Pixels], Placing]:
        """What takes frames like this one to upright pictures in the first one's colours, and where it puts them."""
        picture = self.picture
        crop = cropper(like, color, picture.crop, self.has_fields) if any(picture.crop) else lambda frame: frame
        like = crop(like)
        size = like.width, like.height
        have = picture.image(size, color).replace(format=Layout.of(like.format.name).format)
        fit = Fit.of(have, self.image.size, self._fit_for(size))
        # swscale does not weigh colour by alpha, so it scales only opaque pictures.
        alpha, turned = picture.layout.alpha, picture.orientation.size
        kept, scaled = (size, size) if alpha else (turned(*fit.crop), turned(*fit.scaled))
        unpack = Unpacker(like, color, kept, scaled, self.has_fields)
        meant = self.image.replace(colorspace="data") if is_data else self.image

        def convert(frame: Any) -> Pixels:
            array = picture.orientation.apply(unpack(crop(frame)))
            if not is_data and color.colorimetry != picture.color.colorimetry:
                array = recode(array, have, self.image)
            return resize(middle(array, fit.crop), meant, fit.scaled) if alpha else array

        return convert, fit.mapping(have.size, self.image.size)
