import numpy as np
import pytest

import crossframe
from crossframe.gl import GL
from support import constant


def source(value):
    """A node for an array; for a list, a ragged node with an array for each frame."""
    if isinstance(value, dict):
        return value
    frames = value if isinstance(value, list) else None
    first = frames[0] if frames else value
    shape = [max(map(len, frames)), *first.shape[1:]] if frames else list(first.shape)
    function = (lambda frame: frames[frame.index]) if frames else (lambda: value)
    return {"type": "python", "function": function, "shape": shape, "dtype": first.dtype.name, "ragged": bool(frames)}


@pytest.fixture
def draw():
    """Render a `draw` node: one frame, or a list with `frames`. `compute` says what kind of card to act as."""

    def draw(inputs, *, frame_size="16x12", frames=None, compute=None, options=None, **keys):
        nodes = {f"the_{name}": source(value) for name, value in inputs.items()}
        if isinstance(inputs.get("background"), np.ndarray):
            nodes["the_background"] = constant(inputs["background"])
        nodes["drawn"] = {"type": "draw", "inputs": {name: f"the_{name}" for name in inputs}, **keys}
        settings = {"size": frame_size, "frames": frames or 1, "nodes": nodes}
        with crossframe.open_pipeline(settings, **(options or {})) as pipeline:
            if compute is not None:
                pipeline.machine.gl.prefers_compute = compute
            results = [crossframe.to_numpy(frame.array) for frame in pipeline.frames("drawn")]
            with pipeline.machine.current():
                assert GL.glGetError() == 0
        return results if frames else results[0]

    return draw
