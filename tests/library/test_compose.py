import numpy as np
import OpenImageIO as oiio
import pytest

from crossframe import CrossframeWarning, PipelineError
from library.frames import LUMA, apply, close, picture, premultiply, row, unpremultiply
from support import constant, random_frame, render


def hard_light(b, f):
    return np.where(f <= 0.5, 2 * b * f, 1 - 2 * (1 - b) * (1 - f))


def soft_light(b, f):
    d = np.where(b <= 0.25, 16 * b**3 - 12 * b**2 + 4 * b, np.sqrt(b))
    return np.where(f <= 0.5, b - (1 - 2 * f) * b * (1 - b), b + (2 * f - 1) * (d - b))


def mixed(hue, saturation, luminosity):
    """One pixel's three qualities from three colours, by the steps of the W3C's specification."""
    colour = np.interp(hue, [hue.min(), hue.max()], [0, np.ptp(saturation)])
    level = luminosity @ (0.3, 0.59, 0.11)
    spread = colour - colour @ (0.3, 0.59, 0.11)
    return level + spread * min(1, level / -spread.min(), (1 - level) / spread.max())


MODES = {
    "normal": lambda b, f: f,
    "add": np.add,
    "subtract": lambda b, f: (b - f).clip(0),
    "multiply": np.multiply,
    "screen": lambda b, f: 1 - (1 - b) * (1 - f),
    "overlay": lambda b, f: hard_light(f, b),
    "darken": np.minimum,
    "lighten": np.maximum,
    "color-dodge": lambda b, f: np.minimum(1, b / (1 - f)),
    "color-burn": lambda b, f: 1 - np.minimum(1, (1 - b) / f),
    "hard-light": hard_light,
    "soft-light": soft_light,
    "difference": lambda b, f: abs(b - f),
    "exclusion": lambda b, f: b * (1 - f) + f * (1 - b),
    "hue": lambda b, f: mixed(f, b, b),
    "saturation": lambda b, f: mixed(b, f, b),
    "color": lambda b, f: mixed(f, f, b),
    "luminosity": lambda b, f: mixed(b, b, f),
}


def over(front, back):
    """By OpenImageIO, which takes premultiplied pictures."""
    buffers = [oiio.ImageBuf(premultiply(frame).astype(np.float32)) for frame in (front, back)]
    return unpremultiply(oiio.ImageBufAlgo.over(*buffers).get_pixels("float"))


@pytest.mark.parametrize("mode", MODES)
def test_blend_modes(mode):
    back, front = picture(9, 7), picture(9, 7, seed=1)
    blended = np.vectorize(MODES[mode], signature="(3),(3)->(3)")(back[..., :3], front[..., :3])
    colour = (1 - back[..., 3:]) * front[..., :3] + back[..., 3:] * blended
    expected = over(np.dstack([colour, 0.7 * front[..., 3]]), back)
    close(apply("composite", back, front, mode=mode, opacity=0.7), expected)


def test_dodge_and_burn_at_black_and_white():
    back, front = row((0, 1, 0.5, 1)), row((1, 0, 1, 1))
    close(apply("composite", back, front, mode="color-dodge"), (0, 1, 1, 1))
    close(apply("composite", back, front, mode="color-burn"), (0, 1, 0.5, 1))


def test_a_mask_of_the_foregrounds_size_moves_with_it():
    back, front, mask = picture(9, 7), picture(4, 3, seed=1), picture(4, 3, seed=2)
    layer = np.zeros_like(back)
    layer[1:4, 6:] = np.dstack([front[..., :3], front[..., 3] * (premultiply(mask)[..., :3] @ LUMA)])[:, :3]
    close(apply("composite", back, front, mask, position=[6, 1]), over(layer, back))


def test_named_inputs_and_an_inverted_mask_of_the_backgrounds_size():
    back, front, mask = picture(8, 7), picture(4, 3, seed=1), picture(8, 7, seed=2)[..., 0]
    layer = np.pad(front, [(2, 2), (2, 2), (0, 0)])
    layer[..., 3] *= 1 - mask
    inputs = {"mask": "m", "foreground": "f", "background": "b"}
    nodes = {"b": constant(back), "f": constant(front), "m": constant(mask)}
    nodes["out"] = {"type": "composite", "inputs": inputs, "invert_mask": True}
    close(render(nodes, "out")[0], over(layer, back))


def test_composite_refuses_a_mask_of_another_size_and_warns_of_mixed_colour():
    with pytest.raises(PipelineError, match="size of neither"):
        apply("composite", picture(), picture(), picture(3, 3))
    with pytest.warns(CrossframeWarning, match=r"\(linear, srgb\)"):
        apply("composite", picture(), constant(picture(), colorspace="linear"))


def test_chroma_key_by_distance_in_cb_and_cr():
    frame, key = picture(), np.array([0.1, 0.7, 0.25])

    def chroma(colour):
        colour = colour / np.maximum(colour.max(axis=-1, keepdims=True), 0.35)
        return (colour[..., 2] - colour @ LUMA) / 1.8556 + 1j * (colour[..., 0] - colour @ LUMA) / 1.5748

    away = abs(chroma(frame[..., :3]) / chroma(key) - 1)
    expected = frame.copy()
    expected[..., 3] *= np.interp(away, [0.5, 0.9], [0, 1])
    expected[..., 1] = np.minimum(frame[..., 1], frame[..., [0, 2]].max(axis=2))
    close(apply("chroma_key", frame, color=key.tolist(), tolerance=0.5, softness=0.4), expected)


def test_the_default_key_drops_a_painted_screen_with_its_shadows_and_keeps_skin_and_grey():
    frame = row(
        (0, 1, 0, 1), (0, 0.69, 0.25, 1), (0.05, 0.4, 0.1, 1), (0.9, 0.7, 0.6, 1), (0.5, 0.5, 0.5, 1), (1, 1, 0, 1)
    )
    keyed = apply("chroma_key", frame)
    close(keyed[0, :3, 3], 0)
    close(keyed[:, 3:], frame[:, 3:])
    with pytest.raises(PipelineError, match="no chroma"):
        apply("chroma_key", frame, color="white")


def test_side_by_side_is_a_concatenation():
    frames = [random_frame("rgba8", width, 4, width) for width in (3, 5, 2)]
    close(apply("side_by_side", *frames), np.hstack(frames), 0)


def test_a_grid_centres_each_picture_in_a_format_that_holds_them_all():
    mask, deep, wide = random_frame("r8", 2, 2), picture(3, 4), picture(4, 1, seed=1)
    expected = np.full((6, 8, 4), (1.0, 0, 0, 1))
    expected[1:3, 1:3, :3] = mask[..., None] / 255
    expected[:4, 5:] = deep
    expected[5:, :4] = wide
    close(apply("side_by_side", mask, deep, wide, columns=2, gap=1, color="red"), expected)
