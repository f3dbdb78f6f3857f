"""A node pack that uses each part of `Node` and `NodeContext`."""

from fractions import Fraction

from crossframe import AnyPath, Node, Params, Source
from crossframe.gl import Code, PixelPass


class Bytes:
    """One byte stands for the frame."""

    nbytes = 1

    def convert(self, source, target):
        target[...] = source[0]


class Ramp(Node[Params], type="ramp"):
    side = "host"
    inputs = (0, 0)
    threads = 2
    wire = Bytes()

    def describe(self, ctx):
        self.source = Source(Fraction(25), 5)
        self.described = ctx
        return ctx.output(ctx.default)

    def setup(self, ctx):
        assert ctx is self.described and ctx.timeline.clock is self.source and ctx.outputs_read == [True]
        assert (self.live, self.writes, self.delayed, self.route, self.unsplittable) == (False,) * 3 + (None,) * 2
        assert (ctx.name, ctx.files_read, ctx.files_written, self.input_count()) == ("ramp", [], [], "0")

    def process(self, frame, inputs, outputs):
        outputs[0][0] = frame.meta["ramp"] = 10 * frame.index


class Late(Node[Params], type="late"):
    delayed = True
    history = 1

    def setup(self, ctx):
        self.last = ctx.xp.zeros(ctx.outputs[0].shape, "uint8")

    def process(self, frame, inputs, outputs):
        outputs[0][...] = self.last

    def remember(self, value):
        self.last[...] = value


class OffsetParams(Params):
    by: int = 0


class Four(Node[OffsetParams]):
    inputs = (0, 0)

    def process(self, frame, inputs, outputs):
        outputs[0][...] = 4


class Offset(Node[OffsetParams], type="offset"):
    fixed = ("by",)
    route = "bounce"

    def extra_inputs(self):
        return {**super().extra_inputs(), "four": Four(self.params)}

    def setup(self, ctx):
        assert (ctx.input_names, ctx.links, ctx.sole_reader) == (["0", "four"], ["late"], [True, True])

    def process(self, frame, inputs, outputs):
        outputs[0][...] = inputs[0] + inputs[1] + self.params.by


class Flip(Node[Params], type="flip"):
    side = "gl"

    def setup(self, ctx):
        code = "vec4 cf_pixel(vec2 at) { return 1.0 - texelFetch(source, ivec2(at), 0); }"
        self.shader = ctx.own(PixelPass(ctx.gl, [Code(code)], {"source": ctx.inputs[0]}, ctx.outputs[0]))

    def takes_slot(self, index):
        return super().takes_slot(index) or self.shader.takes_slot(index)

    def gives_slot(self, index):
        return self.shader.gives_slot()

    def process(self, frame, inputs, outputs):
        self.shader.run(inputs, outputs[0])


class PeaksParams(Params):
    path: AnyPath


class Peaks(Node[PeaksParams], type="peaks"):
    inputs = (1, 2)

    def describe(self, ctx):
        ctx.will_write(self.params.path)

    def setup(self, ctx):
        self.ctx, self.lines = ctx, ["frame,peak,ramp\n"]

    def process(self, frame, inputs, outputs):
        self.lines.append(f"{frame.index},{inputs[0].max()},{frame.meta['ramp']}\n")

    def finish(self):
        if self.ctx.writing:
            self.ctx.output_file(self.params.path).write_text("".join(self.lines), encoding="utf-8")

    def join(self, path, parts):
        assert not self.ctx.is_part and [index for part in parts for index in part.frames] == list(self.ctx.frames)
        self.ctx.concatenate(path, parts, header_lines=1)
