import numpy as np
import OpenImageIO as oiio
import pytest
from scipy import stats

from crossframe import CrossframeWarning, PipelineError
from library.frames import apply, close, picture, premultiply, unpremultiply
from support import render


@pytest.mark.parametrize(
    ("color", "expected"),
    [
        ("#ff8000", (255, 128, 0, 255)),
        ("#F80", (255, 136, 0, 255)),
        ("#10203040", (16, 32, 48, 64)),
        ("Cyan", (0, 255, 255, 255)),
        (0.2, (51, 51, 51, 255)),
        ([1, 0.2, 0], (255, 51, 0, 255)),
        ([0, 0, 2, 0.6], (0, 0, 255, 153)),
    ],
)
def test_solid_takes_each_spelling_of_a_colour(color, expected):
    close(apply("solid", color=color), expected, 0)


@pytest.mark.parametrize("color", ["#12345", "gren", [1, 2], [1, 2, "x"], float("nan"), {"r": 1}])
def test_a_wrong_colour_shows_right_ones(color):
    with pytest.raises(PipelineError, match="#ff8000"):
        apply("solid", color=color)


def test_a_colour_can_be_animated():
    node = {"type": "solid", "color": {"keyframes": {0: [0, 0, 0], 1: [1, 0.4, 0]}}}
    frames = render({"a": node}, "a", frames=6, fps=5)
    assert [tuple(frame[0, 0, :2]) for frame in frames[::5]] == [(0, 0), (255, 102)]
    assert frames[1][0, 0, 0] == 51


def test_linear_gradient_with_stops():
    colors, stops = np.array([[1, 0, 0, 1], [0, 1, 0, 0.5], [0, 0, 1, 1]]), [0.1, 0.3, 1]
    keys = {"colors": colors.tolist(), "stops": stops, "start": [0, 0], "end": [1, 1]}
    y, x = np.mgrid[:10, :20] + 0.5
    along = (x * 20 + y * 10) / 500
    expected = np.dstack([np.interp(along, stops, channel) for channel in premultiply(colors[None])[0].T])
    close(apply("gradient", size="20x10", format="rgba32f", **keys), unpremultiply(expected))


def test_radial_gradient_is_round():
    y, x = np.mgrid[:10, :20] + 0.5
    close(apply("gradient", size="20x10", format="r32f", shape="radial"), np.hypot(x - 10, y - 5) / np.hypot(10, 5))


@pytest.mark.parametrize(("stops", "message"), [([0], "2 colours but 1 stops"), ([1, 0], "out of order")])
def test_wrong_stops(stops, message):
    with pytest.raises(PipelineError, match=message):
        apply("gradient", stops=stops)


def test_card_has_bars_a_ramp_and_the_frame_index():
    (card,) = render({"a": {"type": "test_pattern", "size": "16x8"}}, "a", frames=[1234], fps=30)
    bars = ["111", "110", "011", "010", "101", "100", "001", "000"]
    close(card[0, ::2, :3], [[191 * int(bit) for bit in bar] for bar in bars], 0)
    close(card[5, :, 1], np.arange(16) * 17, 0)
    assert int("".join(str(value // 255) for value in card[7, :, 0]), 2) == 1234


def test_checker_grid_and_zone_plate():
    y, x = np.mgrid[:9, :14]
    keys = {"size": "14x9", "format": "r32f", "cell": 3}
    close(apply("test_pattern", pattern="checker", offset=[1, -2], **keys), ((x - 1) // 3 + (y + 2) // 3) % 2)
    close(apply("test_pattern", pattern="grid", **keys), (x % 3 == 0) | (y % 3 == 0))
    rings = 0.5 + 0.5 * np.cos(np.pi * ((x - 6.5) ** 2 + (y - 4) ** 2) / 14)
    close(apply("test_pattern", pattern="zone-plate", **keys), rings)


def noise(name="a", frames=1, seed=0, **keys):
    node = {"type": "noise", "size": "96x96", "format": "rgba32f", **keys}
    return render({name: node}, name, frames=frames, seed=seed)


@pytest.mark.parametrize(("kind", "law"), [("uniform", stats.uniform()), ("gaussian", stats.norm(0.5, 0.1))])
def test_noise_has_its_distribution_and_no_correlation(kind, law):
    first, second = noise(kind=kind, monochrome=False, frames=2)
    red = first[..., 0]
    assert stats.kstest(first[..., :3].ravel(), law.cdf).pvalue > 0.001
    others = [np.roll(red, 1, 0), np.roll(red, 1, 1), red.T, first[..., 1], first[..., 2], second[..., 0]]
    assert max(abs(np.corrcoef(red.ravel(), other.ravel())[0, 1]) for other in others) < 0.05


@pytest.mark.parametrize("kind", ["uniform", "perlin"])
def test_noise_follows_the_seed_and_the_name(kind):
    (usual,) = noise(kind=kind)
    assert np.array_equal(noise(kind=kind)[0], usual)
    assert not np.allclose(noise(kind=kind, seed=1)[0], usual)
    assert not np.allclose(noise("b", kind=kind)[0], usual)


def test_perlin_is_smooth_and_moves_only_when_told():
    first, second = noise(kind="perlin", scale=24, octaves=1, offset=[{"expr": "frame * 5"}, 0], frames=2)
    close(second[:, 5:], first[:, :-5])
    assert first[..., 0].std() > 0.1
    assert np.abs(np.diff(first, 2, axis=1)).max() < 0.02


def test_text_is_what_openimageio_draws():
    words = "Ågj ßé 12"
    capital = -oiio.ImageBufAlgo.text_size("H", 20, "DroidSerif").ybegin
    expected = oiio.ImageBuf(oiio.ImageSpec(120, 60, 1, "uint8"))
    for line in range(2):
        oiio.ImageBufAlgo.render_text(expected, 4, 9 + capital + 25 * line, words, 20, "DroidSerif", (1.0,))
    keys = {"font_size": 20, "style": "serif", "align": "left", "valign": "top", "position": [4, 9]}
    drawn = apply("text", text=f"{words}\r\n{words}\n", size="120x60", color="red", **keys)
    assert drawn[..., 3].max() == 255
    close(drawn[..., 3], expected.get_pixels("uint8")[..., 0], 0)
    close(drawn[..., :3], (255, 0, 0), 0)


@pytest.mark.parametrize(
    ("align", "valign", "share"), [("center", "middle", 0.5), ("right", "bottom", 1), ("left", "top", 0)]
)
def test_text_is_aligned_on_its_position(align, valign, share):
    ys, xs = apply("text", text="HEH", font_size=16, size="80x40", align=align, valign=valign)[..., 3].nonzero()
    assert xs.min() + share * (np.ptp(xs) + 1) == pytest.approx(40, abs=2)
    assert ys.min() + share * (np.ptp(ys) + 1) == pytest.approx(20, abs=1)


def test_text_goes_over_its_input_and_between_pixels():
    back, keys = picture(40, 20), {"text": "Hi", "font_size": 16, "color": [1, 0.5, 0, 0.8]}
    whole = apply("text", size="40x20", format="rgba32f", position=[20, 10], **keys)[..., 3:]
    alpha = 0.75 * whole + 0.25 * np.roll(whole, 1, axis=1)
    expected = alpha * (1, 0.5, 0, 1) + (1 - alpha) * premultiply(back)
    close(apply("text", back, position=[20.25, 10], **keys), unpremultiply(expected))


def test_text_takes_a_font_file(tmp_path):
    files = oiio.get_string_attribute("font_file_list").split(";")
    with open(next(file for file in files if file.endswith("DroidSansMono.ttf")), "rb") as mono:
        (tmp_path / "mine é.ttf").write_bytes(mono.read())
    keys = {"text": "ill", "size": "60x30", "font_size": 20}
    assert np.array_equal(apply("text", font=str(tmp_path / "mine é.ttf"), **keys), apply("text", style="mono", **keys))
    odd = (tmp_path / "mine é.ttf").rename(tmp_path / "not UTF-8 \udce9.ttf")
    assert np.array_equal(apply("text", font=str(odd), **keys), apply("text", style="mono", **keys))
    (tmp_path / "bad.ttf").write_text("no font")
    with pytest.raises(PipelineError, match="cannot be read as a font"):
        apply("text", font=str(tmp_path / "bad.ttf"), **keys)


@pytest.mark.filterwarnings("error")
def test_text_stays_text():
    keys = {"size": "60x30", "font_size": 14}
    assert apply("text", text='"}; #error $x %s {0}', **keys)[..., 3].any()
    assert np.array_equal(apply("text", text="\ufeffe\u0301\0", **keys), apply("text", text="é", **keys))
    assert not apply("text", text=" \n", **keys)[..., 3].any()
    assert not apply("text", text="", **keys)[..., 3].any()


def test_the_widest_built_in_font_stands_in_with_a_warning():
    keys = {"text": "Łódź Ωж €", "size": "90x20", "font_size": 14}
    with pytest.warns(CrossframeWarning, match="`sans` has no Ł ź Ω ж €, so all .* `mono`\n.*`shaping: true`"):
        assert np.array_equal(apply("text", **keys), apply("text", style="mono", **keys))


def test_text_names_the_characters_that_the_font_lacks():
    with pytest.warns(CrossframeWarning, match="the font has no ǅ ẞ\n.*`shaping: true`"):
        apply("text", text="a ẞ ǅ")


def test_text_too_large_for_a_texture_is_refused():
    with pytest.raises(PipelineError, match="at most 16384"):
        apply("text", text="W" * 500)
