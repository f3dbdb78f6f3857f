"""The `shadow` node against geometry worked out by hand."""

import numpy as np
import pytest

from support import ROUTES, render

FLOOR = {"shape": "plane", "scale": 8}
BALL = {"shape": "sphere", "detail": 128, "position": [0, 2, 0]}
CAMERA = {"position": [0, 3, 7], "target": [0, 0, 0]}


def check_disc(shadow, position, ids, middle, radius):
    """The floor is dark within the disc and lit outside it, but for the sliver that the sphere's facets cut off."""
    distance = np.hypot(position[..., 0] - middle, position[..., 2])
    inside, outside = (ids == 1) & (distance < 0.998 * radius), (ids == 1) & (distance > radius)
    assert inside.sum() > 100 and (shadow[inside] == 0).all() and (shadow[outside] == 255).all()
    assert (shadow[ids == 0] == 255).all()


@pytest.mark.parametrize("route", ROUTES)
def test_a_sphere_under_a_lamp(draw, route):
    # From 3 above its middle, a unit sphere fills a cone whose tangent is 1 / sqrt(8). The floor is 5 below.
    keys = {"objects": [FLOOR, BALL], "camera": CAMERA, "light": [0, 5, 0]}
    shadow, position, ids = draw(keys, "shadow", "position", "id", size="160x120", route=route)
    check_disc(shadow, position, ids, 0, 5 / np.sqrt(8))
    height = position[..., 1] - 2  # the cone touches the sphere at a height of 1/3
    assert (shadow[(ids == 2) & (height > 0.38)] == 255).all() and (shadow[(ids == 2) & (height < 0.29)] == 0).all()


def test_a_slanting_sun_casts_an_ellipse(draw):
    keys = {"objects": [FLOOR, BALL], "camera": CAMERA, "light": [0, 5, 0]}
    shadow, position, ids = draw(keys, "shadow", "position", "id", size="160x120", shadow={"light": [-3, 4, 0, 0]})
    position[..., 0] *= 0.8  # the ellipse lies about x = 1.5, and is 1 / 0.8 long
    check_disc(shadow, position, ids, 1.2, 1)


@pytest.mark.parametrize("route", ROUTES)
def test_the_shadow_follows_a_deforming_mesh(route):
    def grow(vertices, frame):
        vertices *= 0.6 + 0.1 * frame.index
        vertices[:, 0] += 0.5 * frame.index - 1

    scene = {"type": "mesh", "objects": [FLOOR, {**BALL, "deform": grow}], "camera": CAMERA, "light": [0, 1, 0, 0]}
    nodes = {"scene": scene, "shadow": {"type": "shadow", "mesh": "scene"}}
    outputs = [
        render(nodes, name, size="160x120", frames=5, options={"route": route, "window": 2})
        for name in ("shadow", "scene.position", "scene.id")
    ]
    for index, arrays in enumerate(zip(*outputs, strict=True)):
        check_disc(*arrays, 0.5 * index - 1, 0.6 + 0.1 * index)


def test_a_soft_shadow_shows_the_share_of_the_light_that_is_hidden(draw):
    # A roof at height 2 covers x < 0. From (x, 0, z) its edge cuts the sun's disc at x / (2 * radius) of the radius.
    roof = {"shape": "plane", "scale": 20, "position": [-20, 2, 0]}
    keys = {"objects": [FLOOR, roof], "camera": {"position": [0, 1, 0], "target": [0, 0, 0], "fov": 90}}
    soft = {"light": [0, 1, 0, 0], "radius": 0.5, "samples": 64, "format": "r32f"}
    shadow, position = draw(keys, "shadow", "position", shadow=soft)
    cut = np.clip(position[..., 0], -1, 1)
    expected = 0.5 + (np.arcsin(cut) + cut * np.sqrt(1 - cut**2)) / np.pi
    np.testing.assert_allclose(shadow, expected, atol=0.07)
    np.testing.assert_allclose(shadow.mean(0), expected.mean(0), atol=0.01)
    assert (shadow[:, :8] == 0).all() and (shadow[:, -8:] == 1).all()
    assert (draw(keys, "shadow", shadow=soft, frame=1) != shadow).any()


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-4, 0), (1e4, 0), (1, 500)])
def test_a_tilted_floor_does_not_shade_itself(draw, scale, offset):
    floor = {"shape": "plane", "detail": 7, "scale": scale, "rotation": [10, 20, 0], "position": [offset] * 3}
    shadow, ids = draw({**floor, "light": [1, 0, 0, 0]}, "shadow", "id")  # 3.4 degrees above it
    assert ids.sum() > 300 and (shadow == 255).all()


def test_nothing_beyond_a_lamp_casts_a_shadow(draw):
    keys = {"objects": [FLOOR, BALL], "camera": CAMERA, "light": [0, 0.9, 0]}
    shadow, ids = draw(keys, "shadow", "id")
    assert (shadow[ids == 1] == 255).all()
