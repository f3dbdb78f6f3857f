"""A source that works in a thread, as `read` does, and shows the number of its own frame that is up."""

from fractions import Fraction

from crossframe import Node, Params, Source


class CounterParams(Params):
    fps: int
    frames: int


class Counter(Node[CounterParams]):
    inputs = (0, 0)
    side = "host"

    def describe(self, ctx):
        self.source = Source(Fraction(self.params.fps), self.params.frames)
        return ctx.output()

    def process(self, frame, inputs, outputs):
        outputs[0][...] = int(frame.time * self.params.fps) % 251
