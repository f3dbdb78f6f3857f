"""The `external` node, fed by the example's Vulkan renderer."""

import numpy as np
import pytest

import crossframe
from support import open_fds, render, shader

OUTPUTS = {"colour": "VK_FORMAT_R8G8B8A8_UNORM", "depth": "VK_FORMAT_D32_SFLOAT"}


@pytest.fixture
def counter(vulkan, monkeypatch):
    """The example's producer, whose frame `i` is red `i / 255` at depth `i / 256` in the top half of the picture."""
    import producer

    def top_half(count, seconds, width, height):
        index = round(seconds * 30)
        return [[(x, y, index / 256, 1, index / 255, 0, 1, 1) for x, y in ((-3, 0), (3, 0), (0, -3))]]

    monkeypatch.setattr(producer, "fan", top_half)
    return producer.Producer


def external(producer, **keys):
    return {"type": "external", "producer": producer, "outputs": OUTPUTS, **keys}


@pytest.mark.parametrize("window", [1, 7])
@pytest.mark.parametrize("format", ["VK_FORMAT_R8G8B8A8_UNORM", "VK_FORMAT_B8G8R8A8_UNORM"])
def test_frames_reach_a_shader_upright_and_in_order(counter, window, format):
    body = (
        "vec2 uv = p / iResolution.xy; o = texture(iChannel0, uv); o.g = texture(iChannel1, uv).r * 256. / 255.; "
        "o.a = step(.5, uv.y);"
    )
    nodes = {
        "scene": external(counter, outputs={**OUTPUTS, "colour": format}),
        "both": shader(body, "scene", "scene.depth"),
    }
    frames = np.stack(render(nodes, "both", frames=30, window=window))
    assert frames[:, 0, 0].tolist() == [[index, index, 255, 255] for index in range(30)]
    assert (frames[:, -1, :, 1] == 255).all()


def test_depth_is_exact_data_whatever_the_nodes_format(counter):
    depth = render({"scene": external(counter, format="rgba8", history=0)}, "scene.depth", frames=range(9, 10))[0]
    np.testing.assert_array_equal(depth, np.repeat(np.float32([9 / 256, 1]), 24).reshape(6, 8), strict=True)


def test_a_stream_ends_when_the_producer_does_and_leaves_no_fd(counter):
    class Five(counter):
        def acquire(self, frame):
            return super().acquire(frame) if frame.index < 5 else None

    nodes = {"scene": external(Five, stream=True), "copy": shader("o = texelFetch(iChannel0, ivec2(p), 0);", "scene")}
    assert [frame[0, 0, 0] for frame in render(nodes, "copy")] == [0, 1, 2, 3, 4]
    before = open_fds()
    with pytest.raises(crossframe.NodeError, match="stream: true"):
        render({"scene": external(Five)}, "scene", frames=6)
    assert open_fds() == before


def test_images_that_are_not_what_the_file_says(counter):
    class Swapped(counter):
        def acquire(self, frame):
            return dict(zip(reversed(OUTPUTS), super().acquire(frame).values(), strict=True))

    with pytest.raises(crossframe.NodeError, match="gave 'colour' as 8x6 VK_FORMAT_D32_SFLOAT, but the node's is"):
        render({"scene": external(Swapped)}, "scene")


class Empty:
    def __init__(self, request, fd=None):
        if fd:
            crossframe.ExternalMemory(fd, 4096, dedicated=True)

    def acquire(self, frame):
        return {} if frame.index == 0 else 1 / 0


@pytest.mark.parametrize(
    ("keys", "error", "message"),
    [
        ({"outputs": {"depth": "D32_SFLOT"}}, crossframe.PipelineError, "Did you mean 'D32_SFLOAT'"),
        ({"outputs": {"id": "R32_UINT"}}, crossframe.PipelineError, "no frame format"),
        ({"outputs": {}}, crossframe.PipelineError, "outputs"),
        ({"producer": lambda: None}, crossframe.PipelineError, "no class with a method"),
        ({"params": {"speed": 1}}, crossframe.PipelineError, "unexpected keyword argument 'speed'"),
        ({"params": {"fd": 9999}}, crossframe.UsageError, "node 'scene': fd 9999 is not open"),
        ({}, crossframe.NodeError, "returned no image called 'colour'"),
    ],
)
def test_a_wrong_node_is_named(keys, error, message):
    with pytest.raises(error, match=message):
        render({"scene": {**external(Empty), **keys}}, "scene")
