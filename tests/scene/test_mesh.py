"""The `mesh` node against geometry worked out by hand."""

import json

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import crossframe
from crossframe.gl import GL
from crossframe.gl.api import query
from crossframe.media import write_image
from crossframe_nodes.scene._shapes import make_shape, most_triangles
from support import ROUTES, render, shader

ABOVE = {"position": [0, 1, 0], "target": [0, 0, 0], "fov": 90}
"""Sees x and z from -1 to 1 on a square picture, with -z at the top."""
FLOOR = {"shape": "plane", "scale": 100}


def slopes(width, height, fov):
    """For each pixel, how far right and up its ray goes for one step forwards."""
    step = 2 * np.tan(np.radians(fov) / 2) / height
    return np.meshgrid((np.arange(width) + 0.5 - width / 2) * step, (height / 2 - np.arange(height) - 0.5) * step)


@pytest.mark.parametrize("size", [(64, 48), (33, 77), (1, 1)])
def test_a_floor_seen_at_an_angle(draw, size):
    # From (0, 3, 4) the camera looks along (0, -0.6, -0.8), and its up is (0, 0.8, -0.6).
    camera = {"position": [0, 3, 4], "target": [0, 0, 0], "fov": 50}
    depth, position, normal, ids = draw({**FLOOR, "camera": camera}, "depth", "position", "normal", "id", size=size)
    right, up = slopes(*size, 50)
    expected = 3 / (0.6 - 0.8 * up)
    np.testing.assert_allclose(depth, expected, rtol=2e-4)
    points = np.stack([expected * right, 0 * up, 4 - expected * (0.8 + 0.6 * up), 1 + 0 * up], -1)
    np.testing.assert_allclose(position, points, atol=2e-3)
    np.testing.assert_allclose(normal, np.broadcast_to([0, 1, 0, 1], normal.shape), atol=1e-6)
    assert (ids == 1).all()


def test_a_sphere_has_its_outline_and_normals(draw):
    keys = {"shape": "sphere", "detail": 128, "camera": {"position": [0, 0, 3]}}
    depth, position, normal, colour = draw(keys, "depth", "position", "normal", "color")
    right, up = slopes(64, 48, 40)
    square = 1 + right**2 + up**2
    inside = 9 - 8 * square  # of |eye + t * ray| = 1
    hit, miss = inside > 0.05, inside < 0
    np.testing.assert_allclose(depth[hit], (3 - np.sqrt(inside[hit])) / square[hit], atol=4e-3)
    np.testing.assert_allclose(normal[hit], position[hit], atol=2e-3)
    assert hit.sum() > 1000 and not any(array[miss].any() for array in (depth, position, normal, colour))


def test_every_one_of_many_triangles_is_found(draw):
    position = draw({"shape": "plane", "detail": 200, "scale": 1.5, "camera": ABOVE}, "position", size="96x96")
    right, up = slopes(96, 96, 90)
    np.testing.assert_allclose(position[..., [0, 2]], np.stack([right, -up], -1), atol=2e-4)


def test_the_matrices_take_positions_back_to_their_pixels(draw):
    camera = {"position": [2, 3, -4], "target": [0.3, 0, 0], "up": [0.2, 1, 0], "near": 1, "far": 21}
    position, depth = draw({"shape": "torus", "camera": camera}, "position", "depth")
    meta = json.loads(json.dumps(draw.meta, allow_nan=False))
    rows, columns = np.nonzero(depth)
    seen = position[rows, columns] @ np.transpose(meta["view"])
    np.testing.assert_allclose(-seen[:, 2], depth[rows, columns], atol=1e-5)
    clip = seen @ np.transpose(meta["projection"])
    x, y, z = (clip[:, :3] / clip[:, 3:]).T
    np.testing.assert_allclose([(x + 1) * 32, (1 - y) * 24], [columns + 0.5, rows + 0.5], atol=0.05)
    np.testing.assert_allclose(z, 1.1 - 2.1 / depth[rows, columns], atol=1e-5)
    pixels = seen[:, :3] * (1, -1, -1) @ np.transpose(meta["intrinsics"])
    np.testing.assert_allclose((pixels[:, :2] / pixels[:, 2:]).T, [columns, rows], atol=0.05)
    assert len(rows) > 100 and meta["position"] == [2, 3, -4]


def test_near_and_far_cut(draw):
    camera = {"position": [0, 3, 4], "target": [0, 0, 0], "fov": 50, "near": 4, "far": 7}
    expected = 3 / (0.6 - 0.8 * slopes(64, 48, 50)[1])
    assert ((draw({**FLOOR, "camera": camera}, "id") == 1) == ((expected > 4) & (expected < 7))).all()


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_the_default_camera_sees_all_at_any_scale(draw, scale):
    colour = draw({"shape": "box", "scale": scale, "position": [9 * scale, 0, 0]}, "color", size="40x64")
    covered = colour[..., 3] > 0
    assert covered.mean() > 0.2 and covered[1:-1, 1:-1].sum() == covered.sum()
    assert len(np.unique(colour[covered], axis=0)) == 3


def test_the_nearest_object_gives_the_id_whatever_the_order(draw):
    small = {"shape": "plane", "scale": 0.25, "position": [0.25, 0.5, -0.25], "id": 2**24}
    for objects in ({"small": small, "floor": FLOOR}, {"floor": FLOOR, "small": small}):
        ids = draw({"objects": objects, "camera": ABOVE}, "id", size="4x4")
        assert ids.tolist() == [[1, 1, 2**24, 2**24]] * 2 + [[1] * 4] * 2
        assert draw.meta["ids"] == {"floor": 1, "small": 2**24}


def test_a_shader_never_blends_ids():
    scene = {"type": "mesh", "objects": [FLOOR, {"shape": "sphere", "scale": 0.4, "id": 9}], "camera": ABOVE}
    larger = shader("o = texture(iChannel0, p / iResolution.xy);", "scene.id", size="37x29")
    assert set(render({"scene": scene, "larger": larger}, "larger")[0][..., 0].ravel()) == {1, 9}


def test_objects_are_scaled_then_turned_then_moved(draw):
    keys = {"shape": "plane", "scale": [2, 1, 3], "rotation": [90, 90, 0], "position": [10, 20, 30]}
    # The first corner: (-1, 0, 1) -> (-2, 0, 3) -> (-2, -3, 0) -> (0, -3, 2).
    np.testing.assert_allclose(draw(keys, "vertices")[0, 0], [10, 17, 32, 1], atol=1e-5)


@settings(derandomize=True, max_examples=8, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.floats(-400, 400), min_size=3, max_size=3))
def test_any_rotation_agrees_with_scipy(draw, angles):
    rest = draw({"shape": "box"}, "vertices")[0, :, :3]
    turned = draw({"shape": "box", "rotation": angles}, "vertices")[0, :, :3]
    np.testing.assert_allclose(turned, Rotation.from_euler("xyz", angles, degrees=True).apply(rest), atol=1e-5)


@pytest.mark.parametrize("scale", [[2, 1, 0.5], [-2, 1, 0.5]])
def test_normals_of_a_stretched_or_mirrored_sphere(draw, scale):
    position, normal = draw({"shape": "sphere", "detail": 128, "scale": scale}, "position", "normal")
    hit = position[..., 3] > 0
    gradient = position[hit][:, :3] / np.square(scale)
    np.testing.assert_allclose(normal[hit][:, :3], gradient / np.linalg.norm(gradient, axis=1)[:, None], atol=0.01)


def test_light_and_colour(draw):
    # 0.8 in sRGB is 0.6038; the light gives 0.25 + 0.75 * 0.6 of it, 0.4227, which is 174 in sRGB.
    keys = {**FLOOR, "camera": ABOVE, "color": [0.8, 0, 1], "light": [4, 3, 0, 0]}
    assert draw(keys, "color")[0, 0].tolist() == [174, 0, 218, 255]
    linear = draw({**keys, "colorspace": "linear", "format": "rgba32f"}, "color")
    np.testing.assert_allclose(linear[0, 0], [0.4227, 0, 0.7, 1], atol=1e-4)
    assert draw({**keys, "ambient": 1}, "color")[0, 0].tolist() == [204, 0, 255, 255]
    assert draw({"shape": "box", "background": "#12345678"}, "color")[0, 0].tolist() == [0x12, 0x34, 0x56, 0x78]


def test_textures_of_different_sizes_are_upright(draw, tmp_path):
    corners = np.array([[[255, 0, 0, 255], [0, 200, 0, 255]], [[0, 0, 100, 255], [50, 50, 50, 255]]], "uint8")
    objects = []
    for side, x in ((8, -1), (20, 1)):
        write_image(tmp_path / f"{side}.png", corners.repeat(side, 0).repeat(side, 1))
        objects.append({"shape": "plane", "position": [x, 0, 0], "texture": tmp_path / f"{side}.png"})
    colour = draw({"objects": objects, "camera": ABOVE, "ambient": 1}, "color", size="80x40")
    np.testing.assert_allclose(colour[10::20, 10::20], np.tile(corners, (1, 2, 1)), atol=1)


def test_a_distant_texture_is_averaged_in_linear_light(draw, tmp_path):
    write_image(tmp_path / "checks.png", (np.indices((64, 64)).sum(0) % 2 * 255).astype("uint8"))
    keys = {"shape": "plane", "texture": tmp_path / "checks.png", "camera": ABOVE, "ambient": 1}
    np.testing.assert_allclose(draw(keys, "color", size="7x7")[..., :3], 188, atol=2)


def test_camera_objects_and_colours_are_animated(draw):
    keys = {
        "objects": {"floor": {**FLOOR, "position": [0, {"expr": "-frame"}, 0], "color": [{"expr": "frame / 5"}, 0, 0]}},
        "camera": {"position": {"keyframes": {0: [0, 1, 0], 1: [0, 61, 0]}}, "target": [0, 0, 0]},
        "ambient": 1,
    }
    nodes = {"scene": {"type": "mesh", **keys}}
    assert [round(float(depth[3, 3]), 3) for depth in render(nodes, "scene.depth", frames=4)] == [1, 4, 7, 10]
    assert [colour[3, 3, 0] for colour in render(nodes, "scene", frames=4)] == [0, 51, 102, 153]


@pytest.mark.parametrize("route", ROUTES)
def test_each_frame_of_a_window_has_its_own_normals(route):
    scene = {"type": "mesh", **FLOOR, "rotation": [{"expr": "frame"}, 0, 0], "camera": ABOVE}
    normals = render({"scene": scene}, "scene.normal", frames=40, options={"route": route, "window": 16})
    np.testing.assert_allclose([normal[3, 3, 2] for normal in normals], np.sin(np.radians(range(40))), atol=1e-5)


def test_gl_is_left_as_it_was_found():
    with crossframe.open_pipeline({"size": "8x8", "nodes": {"scene": {"type": "mesh", "shape": "box"}}}) as pipeline:
        counts = []
        for _ in range(2):
            list(pipeline.frames("scene", "scene.normal"))
            counts.append(len(pipeline.machine.gl.objects))
        assert counts[0] == counts[1]
        with pipeline.machine.current():
            assert not GL.glIsEnabled(GL.GL_DEPTH_TEST)
            assert query(GL.glGetIntegerv, GL.GL_CLIP_DEPTH_MODE) == GL.GL_NEGATIVE_ONE_TO_ONE


def test_in_a_programs_own_context(machine):
    GL.glDepthMask(False)
    GL.glEnable(GL.GL_CULL_FACE)
    GL.glCullFace(GL.GL_FRONT_AND_BACK)
    scene = {"type": "mesh", **FLOOR, "camera": ABOVE}
    with crossframe.open_pipeline({"size": "8x8", "nodes": {"scene": scene}}, context="current") as pipeline:
        [frame] = pipeline.frames("scene.depth")
    np.testing.assert_allclose(crossframe.to_numpy(frame.array), 1, atol=1e-5)
    assert GL.glIsEnabled(GL.GL_CULL_FACE) and not query(GL.glGetIntegerv, GL.GL_DEPTH_WRITEMASK)


VOLUMES = {"box": 8, "sphere": 4 / 3 * np.pi, "cylinder": 2 * np.pi, "cone": 2 / 3 * np.pi, "torus": 0.126 * np.pi**2}


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.sampled_from(list(VOLUMES)), st.integers(40, 70))
def test_shapes_are_closed_and_face_outwards(shape, detail):
    part = make_shape(shape, detail)
    assert 0.9 < len(part.triangles) / most_triangles(shape, detail) <= 1
    a, b, c = part.positions[part.triangles].transpose(1, 0, 2)
    faces = np.cross(b - a, c - a)
    assert (a * faces).sum() / 6 == pytest.approx(VOLUMES[shape], rel=0.03)
    np.testing.assert_allclose(faces.sum(0), 0, atol=1e-7)
    assert ((faces * part.normals[part.triangles[:, 0]]).sum(1) > 0).all()
