"""For programs under the system's Python: a GStreamer pipeline that takes one frame at a time."""

import gi

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

Gst.init(None)


class Player:
    def __init__(self, source="appsrc name=source format=time"):
        self.pipeline = Gst.parse_launch(
            f"{source} ! glupload ! crossframe name=element pipeline=look.yaml ! gldownload ! "
            "video/x-raw,format=RGBA ! appsink name=sink sync=false max-buffers=1"
        )
        self.source, self.element, self.sink = map(self.pipeline.get_by_name, ("source", "element", "sink"))
        self.start()

    def start(self):
        self.pipeline.set_state(Gst.State.PLAYING)

    def stop(self):
        self.pipeline.set_state(Gst.State.NULL)

    def push(self, width=8, height=4, milliseconds=0):
        """Give a grey frame, and return what comes out."""
        caps = f"video/x-raw,format=RGBA,width={width},height={height},framerate=0/1"
        self.source.set_property("caps", Gst.Caps.from_string(caps))
        buffer = Gst.Buffer.new_wrapped(bytes([100, 100, 100, 255]) * width * height)
        buffer.pts = milliseconds * Gst.MSECOND
        self.source.emit("push-buffer", buffer)
        return self.pull()

    def pull(self):
        """The next frame's width and height, and the red, green and blue of its first pixel."""
        sample = self.sink.emit("try-pull-sample", 60 * Gst.SECOND)
        assert sample, self.messages()
        caps = sample.get_caps()
        size = [caps.get_structure(0).get_value(side) for side in ("width", "height")]
        return [*size, *sample.get_buffer().extract_dup(0, 3)]

    def seek(self, seconds):
        assert self.pipeline.seek_simple(Gst.Format.TIME, Gst.SeekFlags.FLUSH, seconds * Gst.SECOND)

    def messages(self):
        found = []
        while message := self.pipeline.get_bus().pop_filtered(Gst.MessageType.ERROR | Gst.MessageType.WARNING):
            is_error = message.type == Gst.MessageType.ERROR
            error, _ = message.parse_error() if is_error else message.parse_warning()
            found.append(f"{'error' if is_error else 'warning'}: {error.message}")
        return found
