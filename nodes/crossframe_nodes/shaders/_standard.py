"""The uniforms that `shader` fills by itself: Shadertoy's, and those that plain shaders usually ask for."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime

from crossframe import Frame, Image, NodeContext
from crossframe.gl import Code

from ._clocks import date_at, since_previous
from ._glsl.module import Module
from ._passes import Clock
from ._sound import RATE
from ._uniforms import shape_of

_TYPES = {
    "iTime": "float",
    "iGlobalTime": "float",
    "iTimeDelta": "float",
    "iFrameRate": "float",
    "iSampleRate": "float",
    "iFrame": "int",
    "iMouse": "vec4",
    "iDate": "vec4",
    "iChannelTime": "float[4]",
}
_STEADY = {"iResolution", "u_resolution", "resolution", "iChannelResolution", "iFrameRate", "iSampleRate"}


class Standard:
    """`mouse` gives iMouse in fractions of the frame, for frames that bring none."""

    def __init__(
        self, ctx: NodeContext, size: tuple[int, int], date: datetime, mouse: Callable[[], Sequence[float]]
    ) -> None:
        width, height = self._size = size

        def pointer(frame: Frame) -> Sequence[float]:
            return frame.meta.get("mouse") or mouse()

        def pixels(frame: Frame) -> tuple[float, ...]:
            x, y, click_x, click_y = pointer(frame)
            return x * width, y * height, click_x * width, click_y * height

        clocks: dict[str, Clock] = {
            "iTime iGlobalTime u_time time": lambda frame: frame.seconds,
            "iTimeDelta u_delta": lambda frame: since_previous(ctx, frame),
            "iFrame u_frame": lambda frame: frame.index,
            "iFrameRate": lambda frame: float(ctx.timeline.fps),
            "iSampleRate": lambda frame: RATE,
            "iMouse u_mouse": pixels,
            "mouse": pointer,
            "iDate u_date": lambda frame: date_at(date, frame, january=0),
            "iChannelTime": lambda frame: (frame.seconds,) * 4,
            "iResolution u_resolution resolution": lambda frame: (width, height, 1, 0),
        }
        self._clocks = {name: clock for names, clock in clocks.items() for name in names.split()}

    def is_steady(self, module: Module) -> bool:
        """Whether the code is certain to read none of those that change from frame to frame."""
        own = {variable.name for variable in module.globals}
        return ((module.names & _TYPES.keys()) | (own & self._clocks.keys())) <= _STEADY

    def declare(self, module: Module, channels: Mapping[int, Image]) -> Code:
        """Declare the Shadertoy uniforms that the code uses and lacks. Sizes are constants, which compile faster."""
        sizes = [channels[n].size if n in channels else (0, 0) for n in range(max([3, *channels]) + 1)]
        lines = {
            **{name: f"uniform {kind} {name};" for name, kind in _TYPES.items()},
            "iResolution": f"const vec3 iResolution = vec3(vec2{self._size}, 1.0);",
            "iChannelResolution": "const vec3 iChannelResolution[] = vec3[]({});".format(
                ", ".join(f"vec3{(*size, 1)}" for size in sizes)
            ),
        }
        own = {variable.name for variable in module.globals}
        self._clocks["iChannelResolution"] = lambda frame: [(*size, 1) for size in sizes]
        return Code("\n".join(line for name, line in lines.items() if name in module.names and name not in own))

    def clocks(self, module: Module) -> dict[str, Clock]:
        """The uniforms that follow time, after `declare`. One of the code's own gets as many numbers as it holds."""
        own = {variable.name: variable for variable in module.globals}
        clocks = {name: self._clocks[name] for name in _TYPES if name not in own}
        for name in own.keys() & self._clocks.keys():
            if (shape := shape_of(own[name].type)) and not own[name].initialised:
                clocks[name] = self._clocks[name] if own[name].sizes else _fitted(self._clocks[name], *shape)
        return clocks


def _fitted(clock: Clock, scalar: str, components: int) -> Clock:
    def read(frame: Frame) -> object:
        value = clock(frame)
        numbers = [*(value if isinstance(value, Sequence) else [value]), *[0] * components][:components]
        return numbers if components > 1 else numbers[0] if scalar == "float" else int(numbers[0])

    return read
