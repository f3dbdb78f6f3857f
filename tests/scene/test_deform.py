"""`deform:`, and that neither the route, the window nor the first frame changes a pixel."""

import numpy as np
import pytest

import crossframe
from support import ROUTES, render

ABOVE = {"position": [0, 5, 0], "target": [0, 0, 0], "fov": 10}


def tilt(vertices, frame, slope: float = 0.25):
    vertices[:, 1] += slope * frame.index * vertices[:, 0]


@pytest.mark.parametrize("route", ROUTES)
def test_positions_and_normals_follow(draw, route):
    keys = {"shape": "plane", "deform": tilt, "camera": ABOVE}
    position, normal = draw(keys, "position", "normal", frame=3, route=route)
    np.testing.assert_allclose(position[..., 1], 0.75 * position[..., 0], atol=1e-5)
    np.testing.assert_allclose(normal, np.broadcast_to([-0.6, 0.8, 0, 1], normal.shape), atol=1e-4)


def test_it_works_in_the_objects_own_space_from_the_rest_pose():
    moved = {"shape": "plane", "detail": 1, "deform": tilt, "params": {"slope": {"expr": "frame"}}}
    scene = {"type": "mesh", "objects": [{"shape": "plane"}, {**moved, "position": [5, 0, 0], "scale": 2}]}
    for index, vertices in enumerate(render({"scene": scene}, "scene.vertices", frames=4)):
        assert vertices[0, :4, 1].tolist() == [0] * 4
        assert vertices[0, 4:6].tolist() == [[3, -2 * index**2, 2, 1], [7, 2 * index**2, 2, 1]]


def test_it_gets_the_machines_arrays_and_may_return_a_view(draw, xp):
    def swap(vertices):
        assert crossframe.namespace(vertices) is xp and vertices.dtype == "float32" and vertices.shape == (4, 3)
        return vertices[:, ::-1]

    assert draw({"shape": "plane", "detail": 1, "deform": swap}, "vertices")[0, 0].tolist() == [1, 0, -1, 1]


def test_a_class_keeps_state_and_is_replayed(draw):
    class Rise:
        height = 0

        def __call__(self, vertices):
            self.height += 0.5
            vertices[:, 1] = self.height

    np.testing.assert_allclose(draw({"shape": "plane", "deform": Rise, "camera": ABOVE}, "depth", frame=3), 3)


@pytest.mark.parametrize("shape", ["sphere", "box", "cylinder"])
def test_seams_stay_smooth_and_edges_sharp(draw, shape):
    keys = {"shape": shape, "detail": 64, "camera": {"position": [1, 3, -4]}}
    np.testing.assert_allclose(draw({**keys, "deform": lambda v: None}, "normal"), draw(keys, "normal"), atol=0.01)


def test_vertices_that_are_no_numbers_only_lose_their_triangles(draw):
    def spoil(vertices):
        vertices[vertices[:, 0] > 0] = np.nan

    keys = {"shape": "plane", "detail": 4, "deform": spoil, "camera": ABOVE}
    normal, shadow = draw(keys, "normal", "shadow")
    assert (normal[:, :32] == [0, 1, 0, 1]).all() and not normal[:, 32:].any() and (shadow == 255).all()


@pytest.mark.parametrize("route", ROUTES)
def test_route_window_and_start_change_nothing(route):
    def wobble(vertices, frame):
        vertices[:, 0] += 0.3 * crossframe.namespace(vertices).sin(3 * vertices[:, 1] + frame.index)

    ball = {"shape": "sphere", "detail": 100, "deform": wobble, "position": [0, 1.5, 0]}
    box = {"shape": "box", "scale": 0.4, "position": [2, {"expr": "1 + frame / 9"}, 0]}
    nodes = {
        "scene": {"type": "mesh", "objects": [{"shape": "plane", "scale": 3}, ball, box], "light": [1, 9, 2]},
        "shadow": {"type": "shadow", "mesh": "scene", "radius": 1, "samples": 4},
    }

    def run(frames, **options):
        with crossframe.open_pipeline({"size": "45x31", "nodes": nodes}, **options) as pipeline:
            outputs = pipeline.frames("shadow", "scene", "scene.depth", "scene.normal", "scene.id", frames=frames)
            return [[crossframe.to_numpy(output.array).tobytes() for output in frame] for frame in outputs]

    whole = run(range(7), window=1, route="bounce")
    assert run(range(2, 7), window=3, route=route) == whole[2:]
    assert len({frame[0] for frame in whole}) == 7
