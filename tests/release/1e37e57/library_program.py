"""Drives a pipeline in each way that the library offers."""

import json

import crossframe

CODE = "void mainImage(out vec4 o, vec2 p) { o = vec4(iFrame); }"
NODES = {"index": {"type": "shader", "code": CODE, "format": "r32f"}, "end": {"type": "discard", "input": "index"}}


class Collect(crossframe.Node[crossframe.Params]):
    def describe(self, ctx):
        self.seen = []

    def process(self, frame, inputs, outputs):
        self.seen.append(int(inputs[0][0, 0]))


found = {}
with crossframe.open_pipeline({"size": "4x4", "fps": 25, "frames": 5, "nodes": NODES}, window=2) as pipeline:
    plan = pipeline.plan(frames=slice(2, None))
    found["plan"] = list(plan.frames), plan.window, str(plan.timeline.fps), plan.history
    with pipeline.start(plan) as run:
        summary = pipeline.complete(run, lambda done, total: found.update(progress=(done, total)))
    found["summary"] = summary.frames, pipeline.last_run.window

    sink = Collect(crossframe.Params())
    pipeline.complete(pipeline.start(pipeline.plan(sinks={"mine": (sink, ["index"])})))
    found["sink"] = sink.seen

    with pipeline.start(pipeline.plan("index")) as run, run.current():
        while not run.done:
            run.turn()
        run.finish()
    found["turns"] = run.frames

    frames = pipeline.frames("index", frames=[1, 3], copy=False)
    found["frames"] = [(frame.index, str(frame.time), int(frame.array[0, 0])) for frame in frames]
print(json.dumps(found))
