"""`Element`: GStreamer's side of the element. Import it after `Gst.init`, with the versions of `gi` chosen."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from gi.repository import GObject, Gst, GstGL

from ...errors import MachineError, PipelineError, UsageError
from .bus import reporting

if TYPE_CHECKING:
    from .filter import TextureFilter

_GL_VIDEO = "video/x-raw(memory:GLMemory)"
_CAPS = Gst.Caps.from_string(
    f"{_GL_VIDEO}, format=RGBA, texture-target=2D, width=[1, max], height=[1, max], framerate=[0/1, 2147483647/1]"
)
_SECOND, _ROUNDING = 1_000_000_000, 1000
"""In nanoseconds."""
_NO_TIME, _TIME = Gst.CLOCK_TIME_NONE, Gst.Format.TIME


class Element(GstGL.GLFilter):  # type: ignore[misc]
    """Events and caps come in the streaming thread, which waits while the GL thread does the pipeline's work."""

    __gtype_name__ = "GstCrossframe"
    __gstmetadata__ = ("Crossframe", "Filter/Effect/Video", "Runs a Crossframe pipeline on GL textures", "Crossframe")
    __gsttemplates__ = (
        Gst.PadTemplate.new("sink", Gst.PadDirection.SINK, Gst.PadPresence.ALWAYS, _CAPS),
        Gst.PadTemplate.new("src", Gst.PadDirection.SRC, Gst.PadPresence.ALWAYS, _CAPS),
    )

    pipeline = GObject.Property(
        type=str,
        blurb="The pipeline file, which has one `input` node",
        flags=GObject.ParamFlags.READWRITE | Gst.PARAM_MUTABLE_READY,
    )
    vars = GObject.Property(
        getter=lambda self: self._wanted,
        setter=lambda self, text: setattr(self, "_wanted", text or ""),
        type=str,
        blurb="Values for the file's variables, in YAML, as in {amount: 0.5, name: Ann}",
        flags=GObject.ParamFlags.READWRITE | Gst.PARAM_MUTABLE_PLAYING,
    )
    _wanted = ""
    """The same, without GObject's cost for each frame."""

    def __init__(self) -> None:
        from ...gl.context import load_triton_first

        super().__init__()
        load_triton_first()  # GStreamer starts Mesa itself, and soon
        self._filter: TextureFilter | None = None
        self._variables = ""
        """The text that the filter was last given."""
        self._stream: tuple[tuple[int, int], Fraction | None] = (0, 0), None
        """The size and rate of the frames that come in."""
        self._size = (0, 0)
        """Of those that go out."""
        self._segment: Any = None
        """The stream's, if it is one of time."""
        self._is_cut = False
        self._stamp = _NO_TIME

    def do_fixate_caps(self, direction: Any, caps: Any, offered: Any) -> Any:
        """The pipeline decides the output's size."""
        if direction != Gst.PadDirection.SINK:
            return offered.fixate()
        given = caps.get_structure(0)
        _, frames, seconds = given.get_fraction("framerate")
        size = given.get_int("width").value, given.get_int("height").value
        self._stream = size, Fraction(frames, seconds) if frames else None
        if not (self.find_gl_context() and self._in_gl_thread(self._negotiate)):
            return Gst.Caps.new_empty()
        sized = offered.intersect(Gst.Caps.from_string(f"{_GL_VIDEO}, width={self._size[0]}, height={self._size[1]}"))
        if sized.is_empty():
            reporting(self, self._refuse_size)
            return sized
        has_aspect, *aspect = given.get_fraction("pixel-aspect-ratio")
        across, down = aspect if has_aspect else (1, 1)
        alike = sized.intersect(Gst.Caps.from_string(f"{_GL_VIDEO}, pixel-aspect-ratio={across}/{down}"))
        return (sized if alike.is_empty() else alike).fixate()

    def _refuse_size(self) -> None:
        raise PipelineError(
            f"{self.pipeline} gives {self._size[0]}x{self._size[1]}, which the next element does not take",
            fix="Put `glcolorscale` after this element, or end the pipeline with a `resize` node.",
        )

    def do_sink_event(self, event: Any) -> bool:
        if event.type == Gst.EventType.SEGMENT:  # one follows every seek and every flush
            segment = event.parse_segment()
            self._segment = segment.copy() if segment.format == _TIME else None
            self._is_cut = True
        return GstGL.GLFilter.do_sink_event(self, event)

    def do_before_transform(self, buffer: Any) -> None:
        self._stamp = buffer.pts
        if self._filter and self._wanted != self._variables:
            before = self._size
            self._in_gl_thread(self._set_variables, fatal=False)
            if self._size != before:
                self.reconfigure_src()

    def do_filter_texture(self, source: Any, target: Any) -> bool:
        return reporting(self, lambda: self._process(source.get_texture_id(), target.get_texture_id()))

    def do_gl_start(self) -> bool:
        # Python would otherwise forget this thread after each call, and CuPy's plans and handles for it.
        self._thread_state = ctypes.pythonapi.PyGILState_Ensure()
        return GstGL.GLFilter.do_gl_start(self)

    def do_gl_stop(self) -> None:
        opened, self._filter = self._filter, None
        if opened:
            reporting(self, opened.close)
        ctypes.pythonapi.PyGILState_Release(self._thread_state)
        GstGL.GLFilter.do_gl_stop(self)

    def _in_gl_thread(self, work: Callable[[], object], *, fatal: bool = True) -> bool:
        done: list[bool] = []
        jobs = [functools.partial(reporting, self, work, fatal=fatal)]  # gi keeps the callback, and so would keep us
        self.get_gl_context().thread_add(lambda *_: done.append(jobs.pop()()))
        return done[0]

    def _negotiate(self) -> TextureFilter:
        self._filter = self._filter or self._open()
        self._filter.negotiate(*self._stream)
        self._size = self._filter.size
        return self._filter

    def _open(self) -> TextureFilter:
        from .filter import TextureFilter  # not before, since GStreamer imports this module just to list its plugins

        if not self.pipeline:
            raise UsageError("the element has no pipeline file", fix="Give it one: crossframe pipeline=look.yaml")
        if not self.get_gl_context().get_gl_api() & (GstGL.GLAPI.OPENGL3 | GstGL.GLAPI.OPENGL):
            cause = "GStreamer's context is OpenGL ES, and Crossframe needs desktop OpenGL 4.5"
            raise MachineError(cause, fix="Set GST_GL_API=opengl3.")
        self._variables = self._wanted
        return TextureFilter(self.pipeline, self._variables)

    def _set_variables(self) -> None:
        assert self._filter
        self._variables = self._wanted
        self._filter.set_variables(self._variables)
        self._size = self._filter.size

    def _process(self, source: int, target: int) -> None:
        opened = self._filter or self._negotiate()  # GStreamer may have moved to another context
        if self._is_cut:
            self._is_cut = False
            opened.restart()
        opened.process(source, target, self._stream_time())

    def _stream_time(self) -> Fraction | None:
        """Nanoseconds cannot hold 1/30, so a time that is a frame's but for rounding becomes exactly that."""
        if self._segment is None or self._stamp == _NO_TIME:
            return None
        sign, nanoseconds = self._segment.to_stream_time_full(_TIME, self._stamp)
        nanoseconds *= sign > 0
        if fps := self._stream[1]:
            frames, seconds = fps.as_integer_ratio()
            index = round(nanoseconds * frames / (seconds * _SECOND))
            if abs(index * seconds * _SECOND - nanoseconds * frames) < _ROUNDING * frames:
                return Fraction(index * seconds, frames)
        return Fraction(nanoseconds, _SECOND)
