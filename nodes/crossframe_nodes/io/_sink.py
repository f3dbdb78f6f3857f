"""What the kinds of output share: keys that do not apply, what a file's pixels mean, and warnings of loss."""

from __future__ import annotations

import contextlib
import threading
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

from crossframe import (
    Array,
    Colorimetry,
    CrossframeWarning,
    Format,
    Frame,
    Image,
    NodeContext,
    NodeError,
    Packing,
    Part,
    Source,
    format_for,
)
from crossframe.media import is_opaque, recode, resize

from .._light import OWN_SPACES, with_file_colour
from .._values import is_hdr, tagged
from ._write_params import WriteParams


class Sink:
    """One kind of output of the `write` node. It is made in `describe`, and the rest are the node's calls."""

    what: ClassVar[str]
    keys: ClassVar[tuple[str, ...]] = ()
    """The node's keys that apply, other than `path`."""
    packing: Packing | None = None
    threads = 1
    threads_on_gpu = False
    unsplittable: str | None = None
    takes_frames = True
    """False if only the input's sound is wanted."""
    source: Source | None = None
    health: object = None
    """That of a connection, for a live run's status."""

    def __init__(self, params: WriteParams, ctx: NodeContext) -> None:
        self.params, self.ctx = params, ctx
        self._warned: set[str] = set()
        self._alpha_lost = False
        self._lock = threading.Lock()
        for key, field in type(params).model_fields.items():
            # Switching off what a file cannot have anyway is no mistake.
            value = getattr(params, key)
            if key not in ("path", *self.keys) and value is not False and value not in (field.default, {}):
                raise ctx.error(f"`{key}` does not apply to {self.what}", key, fix="Remove it.")
        if not all(isinstance(kind, Image) for kind in ctx.inputs[: len(ctx.links)]):
            for key in ("size", "format", "colorspace"):
                if getattr(ctx, key):
                    raise ctx.error(f"`{key}` does not apply to an array", key, fix="Remove it.")

    def setup(self) -> None:
        """Prepare to write. It is called only in a run that writes."""

    def write(self, frame: Frame, inputs: Sequence[Any]) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        pass

    def join(self, path: Path, parts: Sequence[Part]) -> None:
        self.ctx.concatenate(path, parts)

    def close(self) -> None:
        pass

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """Turn a failure of the file system into an error that names the file."""
        try:
            yield
        except OSError as error:
            raise NodeError(f"cannot write {self.params.path.name}: {error.strerror}") from None

    def asked(self, have: Image) -> Image:
        """An input at the node's own `size` and `format`."""
        if self.ctx.size not in (None, have.size):
            width, height = self.ctx.size
            have = tagged(have, pixel_aspect=None).replace(width=width, height=height)
        return have.replace(format=self.ctx.format or have.format)

    def stored(self, have: Image, format: Format, colorspace: str, premultiplied: bool) -> Image:
        """An input as the file will hold it. `colorspace` is the file's usual one; the node's own key comes first."""
        image = self._in_space(self.asked(have).replace(format=format), colorspace)
        premultiplied = have.premultiplied if image.colorspace == "data" else premultiplied
        return image.replace(premultiplied=premultiplied)

    def _in_space(self, have: Image, usual: str) -> Image:
        """Unless the node names a colour space, values change only between linear light and a curve."""
        asked, light = self.ctx.colorspace, have.colorimetry
        if asked:
            want = have.replace(colorspace=asked, primaries=None, curve=None)
            if asked not in (have.colorspace, "data") and not (light and want.colorimetry):
                fix = "Convert it with a node before this one."
                raise self.ctx.error(f"a writer cannot convert {have.colorspace} to {asked}", "colorspace", fix=fix)
            if is_hdr(have) and not is_hdr(want) and asked != "data" and not want.format.is_float:
                self.warn(f"{asked} clips the HDR frames at 100 nits. Put a `tonemap` node before this one.")
            return with_file_colour(want)
        if light and usual == "linear" and have.colorspace in OWN_SPACES:
            return have.with_colorimetry(Colorimetry("linear", light.primaries))
        return have.with_colorimetry(Colorimetry()) if (have.colorspace, usual) == ("linear", "srgb") else have

    def conform(self, array: Array, have: Image, want: Image) -> Array:
        if have.size != want.size:
            array = resize(array, have, want.size)
            have = have.replace(format=format_for(array.dtype, have.format.channels))
        return recode(array, have, want)

    def warn(self, cause: str) -> None:
        """Give a warning, once for each cause."""
        with self._lock:
            if cause in self._warned:
                return
            self._warned.add(cause)
        warnings.warn(f"{self.ctx.locate()}: node '{self.ctx.name}': {cause}", CrossframeWarning, stacklevel=1)

    def watch_alpha(self, array: Array, fix: str) -> None:
        """Warn, once, if a frame has transparency that this file cannot hold."""
        if self.params.alpha is None and not self._alpha_lost and not is_opaque(array):
            self.warn_of_alpha(fix)

    def warn_of_alpha(self, fix: str) -> None:
        self._alpha_lost = True
        self.warn(f"the frames have transparency, which {self.params.path.name} drops. {fix}, or set `alpha: false`.")


def clips(array: Array, want: Image) -> Array:
    """Whether a frame has values that `want` has no room for."""
    return array.dtype.kind == "f" and not want.format.is_float and (array.max() > 1.002) | (array.min() < -0.002)


class Recoding:
    """Does `recode` on the GPU, which also spares the bytes of a depth that the file would drop."""

    def __init__(self, have: Image, want: Image) -> None:
        self._have, self._want, self.nbytes = have, want, want.nbytes
        self.clipped: Array = False
        """Whether `clips` held for any frame. Reading it waits for the GPU."""

    @classmethod
    def if_useful(cls, ctx: NodeContext, have: Image, want: Image) -> Recoding | None:
        return cls(have, want) if ctx.machine.cuda and have.size == want.size and have != want else None

    def view(self, data: Array) -> Array:
        return data.view(self._want.format.dtype).reshape(self._want.shape)

    def convert(self, source: Array, target: Array) -> None:
        self.view(target)[...] = self.apply(source)

    def apply(self, source: Array) -> Array:
        self.clipped = self.clipped | clips(source, self._want)
        return recode(source, self._have, self._want)
