"""What a rendered frame knows and offers, and the tensors that a program may hand in."""

import io
import warnings

import numpy as np
import pytest
from PIL import Image

import crossframe
from crossframe import Origin, to_numpy
from support import constant, python, random_frame, render, shader

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


def frames_of(nodes, name, **settings):
    with crossframe.open_pipeline({**settings, "nodes": nodes}) as pipeline:
        return list(pipeline.frames(name))


@pytest.mark.parametrize(
    ("fit", "wide", "tall"),
    [
        ("cover", ((0.5, 0.5), (-10, 0)), ((2, 2), (0, -30))),
        ("contain", ((0.25, 0.25), (0, 5)), ((0.5, 0.5), (7, 0))),
    ],
)
def test_each_frame_knows_its_file_and_how_it_was_fitted(tmp_path, fit, wide, tall):
    Image.new("RGB", (80, 40)).save(tmp_path / "a.png")
    Image.new("RGB", (10, 40)).save(tmp_path / "b.png")
    nodes = {"a": {"type": "read", "path": tmp_path, "size": "20x20", "fit": fit}, "b": {"type": "blur", "input": "a"}}
    frames = frames_of(nodes, "b")
    assert [it.origin for it in frames] == [Origin(tmp_path / "a.png", 0, *wide), Origin(tmp_path / "b.png", 1, *tall)]
    assert [frame.meta for frame in frames] == [{}, {}]


def test_a_video_s_origin_leads_to_the_same_point(tmp_path):
    path = tmp_path / "clip.mp4"
    dot = shader("o = vec4(vec3(all(lessThan(abs(p - vec2(100, 96 - 24)), vec2(8)))), 1);")
    nodes = {"a": dot, "out": {"type": "write", "input": "a", "path": path}}
    with crossframe.open_pipeline({"size": "160x96", "frames": 4, "nodes": nodes}) as pipeline:
        pipeline.render()
    plain = frames_of({"a": {"type": "read", "path": path, "start": "2f"}}, "a")
    assert [frame.origin for frame in plain] == [Origin(path, 2), Origin(path, 3)]
    frame = frames_of({"a": {"type": "read", "path": path, "size": "48x48", "fit": "cover"}}, "a")[1]
    middle = np.argwhere(to_numpy(frame)[..., 0] > 128).mean(0)[::-1] + 0.5
    assert middle.tolist() == (np.multiply((100, 24), frame.origin.scale) + frame.origin.offset).tolist() == [34, 12]


def test_a_still_is_read_once_and_keeps_its_origin(tmp_path):
    Image.new("L", (4, 2), 9).save(path := tmp_path / "a.png")
    calls = []
    nodes = {
        "a": {"type": "read", "path": path},
        "b": python(lambda image: calls.append(1) or image, "a", pure=True),
        "name": python(lambda image, frame: frame.origin.path.name, "b", dtype="text"),
    }
    frames = frames_of(nodes, "name", frames=5)
    assert [(frame.origin, frame.array.item()) for frame in frames] == [(Origin(path, 0), "a.png")] * 5
    assert calls == [1]


def shown(array, **keys):
    (frame,) = frames_of({"a": constant(array, **keys)}, "a")
    return np.asarray(Image.open(io.BytesIO(frame._repr_png_())))


def test_a_notebook_shows_pictures_and_no_arrays():
    picture = random_frame("rgba8", 5, 3)
    np.testing.assert_array_equal(shown(picture), picture)
    np.testing.assert_array_equal(shown(picture, colorspace="data"), picture[..., :3])
    floats = np.array([[0.2, 7, np.nan]], np.float32)
    assert shown(floats)[0, :, 0].tolist() == [51, 255, 0]
    assert shown(floats, colorspace="linear")[0, 0].tolist() == [124, 124, 124, 255]
    (frame,) = frames_of({"a": python(lambda: [1, 2], shape=[2])}, "a")
    assert frame._repr_png_() is None
    assert "[1., 2.]" in repr(frame)


def test_torch_views_a_frame_with_no_copy():
    torch = pytest.importorskip("torch")
    (frame,) = frames_of({"a": constant(np.zeros((2, 3), np.float32))}, "a")
    torch.from_dlpack(frame).add_(2)
    assert to_numpy(frame.array).tolist() == [[2] * 3] * 2


def test_frames_warns_only_when_it_changes_a_list():
    with crossframe.open_pipeline({"size": "2x2", "frames": 9, "nodes": {"a": {"type": "solid"}}}) as pipeline:
        for asked in ([5, 3], (3, 3, 5), iter([5, 3]), np.array([5, 3])):
            with pytest.warns(crossframe.CrossframeWarning, match="dataset") as caught:
                assert [frame.index for frame in pipeline.frames("a", frames=asked)] == [3, 5]
            assert caught[0].filename == __file__
        with warnings.catch_warnings(action="error"):
            for asked in ([3, 5], iter([3, 5]), np.array([3, 5]), {5, 3}, range(3, 6, 2), slice(3, 6, 2)):
                assert [frame.index for frame in pipeline.frames("a", frames=asked)] == [3, 5]


@pytest.mark.parametrize("device", DEVICES)
def test_a_function_may_return_bfloat16(device):
    torch = pytest.importorskip("torch")
    values = torch.tensor([[0.25, -3e20], [1.5, 0.1]], device=device, requires_grad=True).bfloat16().T
    outputs = {"array": {"shape": [2, 2]}, "one": {"shape": []}, "picture": {"size": "2x2", "format": "r32f"}}
    nodes = {"a": python(lambda: {"array": values, "one": values[0, 0], "picture": values}, outputs=outputs)}
    assert render(nodes, "a.array")[0].tolist() == render(nodes, "a.picture")[0].tolist() == values.tolist()
    assert render(nodes, "a.one")[0] == 0.25


@pytest.mark.parametrize("device", DEVICES)
def test_bfloat16_goes_in_and_comes_out(device):
    torch = pytest.importorskip("torch")
    given = torch.from_numpy(random_frame("rgba32f", 9, 7)).to(device, torch.bfloat16)
    nodes = {"a": {"type": "input"}, "b": python(lambda image: image * 1.25, "a")}
    nodes["x"] = {"type": "tensor", "input": "b", "dtype": "float16"}
    expected = given.float() * 1.25
    with crossframe.open_pipeline({"nodes": nodes}) as pipeline:
        for channels in (4, 3):
            into = torch.zeros_like(given)[..., :channels]
            assert pipeline.process("b", a=given, into=into) is into
            assert torch.equal(into, expected[..., :channels].bfloat16())
        into = given.new_zeros(3, 7, 9)
        pipeline.process("x", a=given, into=into)
        assert torch.equal(into, expected.permute(2, 0, 1)[:3].half().bfloat16())
        with pytest.raises(crossframe.UsageError, match="`into` is bfloat16"):
            pipeline.process("x", a=given, into=given)


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_pinned_tensors_may_be_reused_at_once(dtype):
    import torch

    given, result, into = (torch.zeros(64, 64, dtype=getattr(torch, dtype)).pin_memory() for _ in range(3))

    def slow(image, frame):
        torch.cuda._sleep(10_000_000)
        return result.fill_(frame.index)

    nodes = {"a": {"type": "input"}, "b": python(slow, "a"), "c": python(lambda a, b: a + b, "a", "b")}
    with crossframe.open_pipeline({"nodes": nodes}) as pipeline:
        arrays = [pipeline.process("c", a=given.fill_(10 * index)) for index in range(6)]
        assert [to_numpy(array).mean() for array in arrays] == [11 * index for index in range(6)]
        pipeline.process("c", a=given, into=into)
        assert (into == 56).all()
