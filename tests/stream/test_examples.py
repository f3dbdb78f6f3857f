"""The programs in examples/sharing, run as a user would run them."""

import importlib.util
import math

import numpy as np
import pytest

from support import ROOT, render

EXAMPLES = ROOT / "examples" / "sharing"


def output_of(process):
    out, errors = process.communicate(timeout=120)
    assert process.returncode == 0, errors
    return out


def test_two_processes_share_frames(spawn, path):
    consumer = spawn(EXAMPLES / "consumer.py", path)
    output_of(spawn("-m", "crossframe", "render", EXAMPLES / "producer.yaml", "--set", f"shared.export={path}"))
    first, *lines = output_of(consumer).splitlines()
    assert first.startswith("320x180 rgba8 srgb at 30 frames a second")
    seen = [[int(word.strip(",")) for word in line.split()[-2:]] for line in lines]
    angles = [math.pi * index / 30 for index in range(60)]
    np.testing.assert_allclose(seen, [[160 + 60 * math.cos(a), 90 - 60 * math.sin(a)] for a in angles], atol=1)


def test_the_capture_card_plays_every_frame_whole_and_inverted(spawn):
    played = output_of(spawn(EXAMPLES / "capture_card.py")).rpartition(":")[2]
    assert [int(value) for value in played.split()] == [255 - index for index in range(24)]


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="torch is not installed")
def test_the_torch_model_finds_the_edges_that_scipy_finds(spawn, tmp_path):
    from scipy import ndimage

    output_of(spawn(EXAMPLES / "torch_model.py", tmp_path / "outlined.png"))
    (outlined,) = render({"file": {"type": "read", "path": tmp_path / "outlined.png"}}, "file")
    (ball,) = render({"ball": {"type": "shader", "file": EXAMPLES / "ball.glsl"}}, "ball", size="320x180")
    slopes = [ndimage.sobel(ball[..., c] / 255, axis, mode="nearest") / 4 for c in range(3) for axis in (0, 1)]
    edges = np.minimum(np.linalg.norm(slopes, axis=0), 1)[..., None]
    assert edges.max() > 0.5
    np.testing.assert_allclose(outlined, ball * (1 - edges) + 255 * edges, atol=2)
