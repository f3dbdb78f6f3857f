"""The examples in the guides to shaders, effects, arrays, drawing, datasets and meshes do what their pages say."""

import json

import numpy as np
import OpenImageIO as oiio
import pytest

from crossframe import open_pipeline, to_numpy
from manual import DOCS
from manual.reader import blocks, blocks_in
from support import cli

WIDTH, HEIGHT = 320, 180
X, Y = np.arange(WIDTH) + 0.5, np.arange(HEIGHT)[:, None] + 0.5
"""The centres of the pixels, from the top left."""


def save(page, folder):
    for block in blocks_in((DOCS / "guides" / page).read_text("utf-8")):
        if block.file_name:
            (folder / block.file_name).write_text(block.text, encoding="utf-8")


@pytest.fixture
def example(tmp_path):
    """Gives the named nodes' arrays in one frame of a page's pipeline."""

    def render(page, file, *names, frame=0, **overrides):
        save(page, tmp_path)
        with open_pipeline(tmp_path / file, set={"size": f"{WIDTH}x{HEIGHT}", **overrides}) as pipeline:
            (frames,) = pipeline.frames(*names, frames=[frame])
            return [to_numpy(each) for each in frames] if len(names) > 1 else to_numpy(frames)

    return render


def test_the_ripple_shifts_each_row(example):
    clip, warp = example("shaders.md", "ripple.yaml", "clip", "warp", frame=15)
    shifts = WIDTH * 0.02 * np.sin(20 * (1 - Y / HEIGHT) + 4 * 0.5)
    wanted = [np.interp(X + shift, X, row) for shift, row in zip(shifts, clip[..., 0], strict=True)]
    np.testing.assert_allclose(warp[..., 0], wanted, atol=2)


def test_the_compute_shader_swaps_red_and_blue(tmp_path):
    save("shaders.md", tmp_path)
    nodes = {
        "red": {"type": "solid", "color": "red"},
        "swap": {"type": "shader", "file": tmp_path / "swap.comp", "input": "red"},
    }
    with open_pipeline({"size": "20x20", "nodes": nodes}) as pipeline:
        (frame,) = pipeline.frames("swap")
        assert (to_numpy(frame) == [0, 0, 255, 255]).all()


def test_the_shadertoy_rings_are_opaque(example):
    rings = example("shadertoy.md", "rings.yaml", "rings", frame=15)
    away = np.hypot(X - WIDTH / 2, Y - HEIGHT / 2) / HEIGHT
    np.testing.assert_allclose(rings[..., 0], 255 * (0.5 + 0.5 * np.cos(40 * away - 4 * 0.5)), atol=1)
    assert (rings[..., 3] == 255).all()


def test_the_isf_file_fades_to_white(example):
    clip, faded = example("isf.md", "fade.yaml", "clip", "faded")
    np.testing.assert_allclose(faded, 0.6 * clip + 0.4 * 255, atol=1)


def test_the_wipe_is_half_done_in_the_middle_of_its_second(example):
    first, cut = example("isf.md", "wipe.yaml", "first", "cut", frame=45)
    assert (cut[:, : WIDTH * 4 // 10] == [0, 0, 255, 255]).all()
    np.testing.assert_array_equal(cut[:, WIDTH * 6 // 10 :], first[:, WIDTH * 6 // 10 :])


def test_the_shader_tints_the_boxes(example):
    wanted, marks = example("shader-arrays.md", "marks.yaml", "clip", "marks")
    wanted[10:40, 10:70, 0] = wanted[20:60, 90:150, 0] = 255
    np.testing.assert_array_equal(marks, wanted)


def test_the_shader_fills_a_histogram_and_a_list(example):
    clip, levels, bright = example("shader-arrays.md", "spots.yaml", "clip", "spots.levels", "spots.bright")
    np.testing.assert_array_equal(levels, np.bincount(clip[..., 1].ravel(), minlength=256))
    assert len(bright) > 0
    assert sorted(bright[:, ::-1].tolist()) == np.argwhere(clip[::-1, :, 1] == 255).tolist()


def test_the_effects_make_a_grey_square_whose_title_fades_in(example):
    grey, title = example("effects.md", "square.yaml", "grey", "title")
    assert grey.shape == (360, 360, 4)
    assert (grey[..., :3] == grey[..., :1]).all()
    np.testing.assert_array_equal(title, grey)
    grey, title = example("effects.md", "square.yaml", "grey", "title", frame=30)
    assert np.nonzero(title != grey)[0].min() > 180


def test_the_arrays_example_follows_the_red_bar(tmp_path):
    save("arrays.md", tmp_path)
    with open_pipeline(tmp_path / "find.yaml", set={"size": "160x90", "frames": 2}) as pipeline:
        pipeline.render()
    lines = [json.loads(line) for line in (tmp_path / "out/boxes.jsonl").read_text("utf-8").splitlines()]
    assert [line["boxes"][0][::2] for line in lines] == [[100, 120], [104, 124]]  # red is the sixth of eight bars


def test_the_drawing_example_is_a_ring(example):
    drawn, clip = example("drawing.md", "ring.yaml", "drawn", "clip")
    assert drawn[90, 220].tolist() == drawn[30, 160].tolist() == [255, 179, 71, 255]
    assert drawn[90, 160].tolist() == clip[90, 160].tolist()


def test_only_the_dog_is_annotated(example):
    clip, over = example("annotating.md", "pets.yaml", "clip", "over")
    rows, columns, _ = np.nonzero(over != clip)
    assert (columns.min(), columns.max(), rows.max()) == (20, 139, 159)
    assert rows.min() < 40  # the tag


def test_the_photos_become_normalised_tensors(tmp_path):
    save("datasets.md", tmp_path)
    (tmp_path / "photos").mkdir()
    for level in (0, 255):
        assert oiio.ImageBuf(np.full((30, 40, 3), level, np.uint8)).write(str(tmp_path / f"photos/{level}.png"))
    with open_pipeline(tmp_path / "photos.yaml") as pipeline:
        white, black = map(to_numpy, pipeline.dataset("x")[[1, 0]])
    assert white.shape == (3, 224, 224)
    np.testing.assert_allclose(white[0], (1 - 0.485) / 0.229, atol=1e-4)
    np.testing.assert_allclose(black[2], -0.406 / 0.225, atol=1e-4)


def test_the_camera_looks_at_the_front_of_the_box(example):
    depth, normal = example("geometry.md", "scene.yaml", "scene.depth", "scene.normal", size="161x91")
    assert depth[45, 80] == pytest.approx(np.hypot(3, 6) * 5 / 6, abs=0.01)  # the face at z = 1, seen from z = 6
    np.testing.assert_allclose(normal[45, 80], [0, 0, 1, 1], atol=1e-4)


def test_the_ball_shades_the_floor_behind_it(example):
    pytest.importorskip("mitsuba")
    position, scene, lit = example("shadows.md", "shadows.yaml", "scene.position", "scene", "lit", size="160x90")

    def nearest(point):
        return np.unravel_index(np.linalg.norm(position - point, axis=2).argmin(), position.shape[:2])

    shaded = nearest([1.2, 0, -1.2, 1])  # in line with the light and the ball's centre
    sunny = nearest([-2, 0, 2, 1])
    assert scene[shaded][0] > 0
    assert lit[shaded].tolist() == [0, 0, 0, 255]
    assert lit[sunny].tolist() == scene[sunny].tolist()


def test_the_plan_shows_the_fused_chain(tmp_path):
    save("fusion.md", tmp_path)
    result = cli("plan", tmp_path / "chain.yaml", "--set", "size=64x36")
    assert blocks("guides/fusion.md", "")[0] in result.output
