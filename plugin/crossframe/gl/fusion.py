"""`FusedPass`: several `PixelPass`es of one size as one, with no texture between them and the same bytes."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from string import Template
from typing import Any, NamedTuple

import numpy as np

from ..errors import ShaderError
from ..formats import Format, Image
from .context import Context
from .draw import glsl
from .objects import Texture
from .pixel import PixelPass
from .program import Code
from .source import global_names, rename, text_of

_NEEDS_OWN_PASS = re.compile(
    r"\b(?:layout|buffer|shared|discard|(?:gl_|dFd|fwidth|image[123B]|CF_(?!SIZE)|cf_(?!pixel))\w*)\b|##|#\s*pragma"
)
_TRIAL_VALUES = 4_000_037
"""How many random values a trial's picture has before they repeat."""


class Member(NamedTuple):
    original: PixelPass
    """Its `cf_pixel` only calls `vec4 effect(ivec2 p)`, which counts from the top left."""
    sources: Sequence[int | Texture | None]
    """For each input: the position of the earlier member that makes it, a table, or None if `run` is given it."""


def needs_own_pass(original: PixelPass) -> bool:
    return bool(_NEEDS_OWN_PASS.search(text_of(original._code)))


class FusedPass:
    """The last member gives the output. Each other is computed where its one reader fetches a pixel from it."""

    def __init__(self, members: Sequence[Member]) -> None:
        """Raises `ShaderError` if the members do not compile together."""
        self._members, last = members, members[-1].original
        pieces: list[str] = [glsl("fused_head.glsl")]
        given: dict[str, Image] = {}
        tables: dict[str, Texture] = {}
        for position, (original, sources) in enumerate(members):
            prefix, text = _prefix(position), text_of(original._code)
            for (name, image), source in zip(original._inputs.items(), sources, strict=True):
                if source is None:
                    given[prefix + name] = image
                elif isinstance(source, Texture):
                    tables[prefix + name] = source
                else:
                    pieces.append(_link(last.context, prefix + name, _prefix(source), image.format))
            pieces.append(rename(text, {*global_names(text), *original._inputs}, prefix))
        pieces.append(f"vec4 cf_pixel(vec2 at) {{ return {prefix}cf_pixel(at); }}")
        inputs = given | {name: table.image for name, table in tables.items()}
        self._tables, self._key = list(tables.values()), (hash(tuple(pieces)), *inputs.values(), last._output)
        self.whole = PixelPass(last.context, list(map(Code, pieces)), inputs, last._output)

    def follow(self, position: int) -> None:
        """Take over the uniforms that a member's own pass has now."""
        for name, value in self._members[position].original._values.items():
            self.whole.set(_prefix(position) + name, value)

    def run(self, inputs: Sequence[Any], output: Any) -> None:
        self.whole.run([*inputs, *self._tables], output)

    def gives_same_bytes(self) -> bool:
        """Try it against the members' own passes, on random pictures. A context tries the same code only once."""
        all_renamed = all(name.startswith("cf") for name in self.whole.uniforms)
        return all_renamed and self.whole.context.shared(self._key, self._try)

    def _try(self) -> bool:
        with ExitStack() as owner:
            given, result = self._run_apart(owner)
            expected = result.read().tobytes()
            result.clear()
            self.run(given, result)
            return result.read().tobytes() == expected

    def _run_apart(self, owner: ExitStack) -> tuple[list[Texture], Texture]:
        """Run each member's own pass. Gives the random inputs and the last output."""
        context, random = self.whole.context, np.random.default_rng(0)
        given: list[Texture] = []
        made: list[Texture] = []

        def inputs(original: PixelPass, sources: Sequence[int | Texture | None]) -> Iterator[Texture]:
            for image, source in zip(original._inputs.values(), sources, strict=True):
                if source is None:
                    given.append(owner.enter_context(Texture(context, image)))
                    given[-1].write(_random_picture(random, image))
                yield given[-1] if source is None else source if isinstance(source, Texture) else made[source]

        for original, sources in self._members:
            made.append(owner.enter_context(Texture(context, original._output)))
            original.run(list(inputs(original, sources)), made[-1])
            for source in sources:
                if isinstance(source, int):
                    made[source].close()
        return given, made[-1]

    def close(self) -> None:
        self.whole.close()


def _prefix(position: int) -> str:
    return f"cf{position}_"


def _link(context: Context, name: str, maker: str, format: Format) -> str:
    if format.is_float:
        stored = "cf_nearest_half(c)" if format.dtype == "float16" else "c"
    elif not (stored := context.shared((_reading_back, format), lambda: _reading_back(context, format))):
        raise ShaderError(f"this driver reads {format} in a way of its own")
    channels = "c" if format.channels == 4 else "vec4(c.rrr, 1.0)"
    return Template(glsl("fused_link.glsl")).substitute(name=name, maker=maker, stored=stored, channels=channels)


def _reading_back(context: Context, format: Format) -> str:
    """GLSL that gives, for every level of an integer format, the very float that this driver reads. Or else nothing."""
    scale = format.full_scale
    nearest = float(np.float32(1 / scale))
    ways = [f"cf_read_back(c, {scale}.0, vec2({nearest}, {rest}))" for rest in (1 / scale - nearest, 0.0)]
    trial = Template(glsl("fused_trial.glsl")).substitute(first=ways[0], second=ways[1])
    code = [Code(glsl("fused_head.glsl")), Code(trial)]
    image = Image(256, 256, format)
    with (
        Texture(context, image) as levels,
        Texture(context, Image(256, 256)) as agreed,
        closing(PixelPass(context, code, {"levels": image}, agreed.image)) as check,
    ):
        levels.write(np.resize(np.arange(scale + 1).repeat(format.channels), image.shape))
        check.run([levels], agreed)
        return next(itertools.compress(ways, agreed.read().min(axis=(0, 1))), "")


def _random_picture(random: np.random.Generator, image: Image) -> np.ndarray[Any, Any]:
    """Many values are 0 or full, as in real alpha. Floats go beyond both, as far as infinity."""
    count, full = min(image.nbytes, _TRIAL_VALUES), image.format.full_scale
    if image.format.is_float:
        values = (random.random(count, np.float32) * 1.5 - 0.25).astype(image.dtype)
        values[::1009] = np.resize([np.inf, -np.inf, np.nan, 6e4, 1e-6], len(values[::1009]))
    else:
        values = np.frombuffer(random.bytes(count * image.dtype.itemsize), image.dtype).copy()
    values[::7], values[::11] = full, 0
    return np.resize(values, image.shape)
