import numpy as np
import pytest

CAMERA = {"position": [0, 0, 4], "target": [0, 0, 0], "fov": 90}
"""In a frame 12 high, one unit at a distance d is 6 / d pixels."""


def f4(*rows):
    return np.array(rows, "float32")


def mask(*boxes):
    pixels = np.zeros((12, 16), bool)
    for x0, y0, x1, y1 in boxes:
        pixels[y0:y1, x0:x1] = True
    return pixels


def inside(triangle):
    y, x = np.mgrid[:12, :16] + 0.5
    edges = zip(triangle, np.roll(triangle, 1, 0), strict=True)
    sides = np.array([(b[0] - a[0]) * (y - a[1]) - (b[1] - a[1]) * (x - a[0]) for a, b in edges])
    assert np.abs(sides).min() > 0.1, "no centre may be so near an edge that rounding decides"
    return (sides > 0).all(0) | (sides < 0).all(0)


def test_a_line_has_its_first_pixel_and_not_its_last(draw):
    lines = f4([[2, 1], [8, 1]], [[2.5, 3.5], [8.5, 3.5]], [[8.5, 5.5], [2.5, 5.5]], [[12, -50], [12, 9]])
    expected = mask((2, 1, 8, 2), (2, 3, 8, 4), (3, 5, 9, 6), (12, 0, 13, 9))
    np.testing.assert_array_equal(draw({"position": lines}, primitive="lines")[..., 3] > 0, expected)


def test_a_wide_strip_has_neither_gap_nor_overlap_at_a_corner(draw):
    picture = draw({"position": f4([2, 3], [10, 3], [10, 11])}, primitive="line-strip", line_width=4, color="#fff8")
    np.testing.assert_array_equal(picture[..., 3], mask((2, 1, 12, 5), (8, 1, 12, 11)) * 0x88)


@pytest.mark.parametrize(
    "inputs",
    [
        {"position": f4([[1, 2], [4, 2], [9, 2]], [[3, 7], [5, 7], [12, 7]])},
        {"position": f4([1, 2], [9, 2], [np.nan, 0], [3, 7], [12, 7])},
        {"position": f4([1, 2], [9, 2], [3, 7], [12, 7]), "indices": np.array([0, 1, -1, 2, 3, 4], "int16")},
        {"position": f4([1, 2], [9, 2], [3, 7], [12, 7]), "indices": [np.array([[0, 1], [2, 3]], "uint8")]},
    ],
)
def test_strips_break_at_rows_at_nan_and_at_bad_indices(draw, inputs):
    np.testing.assert_array_equal(draw(inputs, primitive="line-strip")[..., 3] > 0, mask((1, 2, 9, 3), (3, 7, 12, 8)))


def test_colour_runs_along_a_line(draw):
    picture = draw({"position": f4([0, 0], [16, 0]), "color": f4([0, 0, 0], [1, 0, 0])}, primitive="lines")
    np.testing.assert_allclose(picture[0, :, 0], (np.arange(16) + 0.5) / 16 * 255, atol=1)


def test_a_line_that_passes_the_camera_is_cut_there(draw):
    picture = draw({"position": f4([0, -1, 1], [0, -1, 9])}, primitive="lines", camera={**CAMERA, "near": 0.2})
    np.testing.assert_array_equal(picture[..., 3] > 0, mask((8, 8, 9, 12)))


def test_triangles_cover_the_centres_inside_them_and_bad_ones_nothing(draw):
    positions = f4([0.8, 1.2], [14.5, 4.6], [-3.2, 13.8], [np.nan, 2], [np.inf, 1], [15, 11])
    indices = [[0, 1, 2], [0, 5, 3], [4, 1, 5], [1, 5, 6], [-1, 2, 5]]
    picture = draw({"position": positions}, primitive="triangles", indices=indices)
    np.testing.assert_array_equal(picture[..., 3] > 0, inside(positions[:3]))


def test_triangles_that_share_an_edge_blend_once(draw):
    inputs = {"position": f4([2, 2], [10, 2], [10, 10], [2, 10]), "color": np.full((4, 4), [9, 90, 200, 51], "uint8")}
    picture = draw(inputs, primitive="triangles", indices=[0, 1, 2, 0, 2, 3])
    np.testing.assert_array_equal(picture, mask((2, 2, 10, 10))[..., None] * [9, 90, 200, 51])


def test_spare_rows_of_a_ragged_array_are_left_out(draw):
    triangle = f4([0.8, 1.2], [14.5, 4.6], [-3.2, 13.8], [15, 11], [15, 0])
    frames = draw({"position": [triangle, triangle[:2]]}, primitive="triangles", frames=2)
    np.testing.assert_array_equal(frames[0][..., 3] > 0, inside(triangle[:3]))
    assert not frames[1].any()


@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
def test_the_nearer_triangle_hides_the_further(draw, order):
    flat = np.array([[-3.2, -3.1], [4.6, -1.8], [-0.1, 2.9]])
    positions = f4(np.c_[flat * 0.3, [2] * 3], np.c_[flat, [0] * 3])
    colours = f4([[1, 0, 0]] * 3, [[0, 0, 1]] * 3)
    picture = draw({"position": positions[order], "color": colours[order]}, primitive="triangles", camera=CAMERA)
    near, far = (inside(flat * [scale, -scale] + [8, 6]) for scale in (0.9, 1.5))
    np.testing.assert_array_equal(picture[..., 0] == 255, near)
    np.testing.assert_array_equal(picture[..., 2] == 255, far & ~near)
