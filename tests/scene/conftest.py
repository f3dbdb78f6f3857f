import pytest

import crossframe


@pytest.fixture(scope="session")
def xp():
    with crossframe.Machine() as machine:
        return machine.xp


@pytest.fixture
def draw():
    """Render outputs of one `mesh` node called `scene`: `draw(keys, "depth", "id")`, or `draw(keys, "shadow")`."""

    def draw(keys, *outputs, size="64x48", frame=0, shadow=None, **options):
        nodes = {"scene": {"type": "mesh", **keys}, "shadow": {"type": "shadow", "mesh": "scene", **(shadow or {})}}
        names = [name if name == "shadow" else f"scene.{name}" for name in outputs]
        with crossframe.open_pipeline({"size": size, "nodes": nodes}, **options) as pipeline:
            [results] = pipeline.frames(*names, frames=[frame])
        results = results if len(names) > 1 else [results]
        draw.meta = results[0].meta["scene"] if outputs != ("vertices",) else None
        arrays = [crossframe.to_numpy(result.array) for result in results]
        return arrays if len(names) > 1 else arrays[0]

    return draw
