import re

import numpy as np
import PyOpenColorIO as ocio
import pytest

import crossframe
from crossframe import PipelineError
from library.frames import LUMA, apply, close, decode, encode, picture, premultiply, row
from support import constant, corpus, random_frame, write

CORPUS_LUTS = [
    "iridas_ACES_Proxy_10_to_ACES",
    "iridas_Colour_Correct",
    "iridas_Demo",
    "iridas_eotf_sRGB_3D",
    "ocio_iridas_3d",
    "resolve_LogC_Video",
    "resolve_Three_Dimensional_Table_With_Shaper",
]
INVERT = 'TITLE "Négatif"\nLUT_1D_SIZE 2\n1 1 1\n0 0 0\n'


def on_cpu(transform, frame):
    """OpenColorIO's own result, without its fast approximations."""
    result = frame.copy()
    processor = crossframe.colour_config().getProcessor(transform)
    processor.getOptimizedCPUProcessor(ocio.OPTIMIZATION_NONE).applyRGBA(result)
    return np.dstack([result[..., :3], frame[..., 3]])


def test_adjust_takes_its_steps_in_order():
    frame = picture()
    colour = encode(decode(frame[..., :3].astype(float)) * 2**0.5) * (1.1, 1, 0.9) - 0.05
    colour = (colour - 0.4) * 1.2 + 0.4
    colour = np.where(colour > 0, np.abs(colour) ** (1 / 1.5), colour)
    grey = (colour @ LUMA)[..., None]
    keys = {"gain": [1.1, 1, 0.9], "brightness": -0.05, "contrast": 1.2, "pivot": 0.4, "gamma": 1.5}
    adjusted = apply("adjust", frame, exposure=0.5, saturation=0.6, **keys)
    close(adjusted, np.dstack([grey + 0.6 * (colour - grey), frame[..., 3]]), 1e-4)


def test_exposure_multiplies_linear_light():
    close(apply("adjust", constant(row((0.1, 1, 8, 0.5)), colorspace="linear"), exposure=2), (0.4, 4, 32, 0.5))


def test_hue_turns_chroma_and_keeps_luma():
    def parts(frame):
        luma = frame[..., :3] @ LUMA
        return luma, (frame[..., 2] - luma) / 1.8556 + 1j * (frame[..., 0] - luma) / 1.5748

    (luma, chroma), (new_luma, new_chroma) = parts(picture()), parts(apply("adjust", picture(), hue=70))
    close(new_luma, luma)
    close(new_chroma, chroma * np.exp(1j * np.radians(70)))
    assert apply("adjust", row((1, 0, 0, 1)), hue=120)[0, 0, :3].argmax() == 1


def test_adjust_changes_nothing_by_default():
    frame = random_frame("rgba32f", 9, 5)
    close(apply("adjust", frame), frame, 0)


def test_srgb_and_linear():
    frame = picture()
    light = apply("convert", frame, colorspace="linear")
    close(light, np.dstack([decode(frame[..., :3]), frame[..., 3]]))
    close(apply("convert", constant(light, colorspace="linear"), colorspace="srgb"), frame)
    close(apply("convert", constant(frame, colorspace="data"), colorspace="linear"), frame, 0)
    close(apply("convert", frame, premultiplied=True), premultiply(frame))


@pytest.mark.parametrize(
    ("have", "want"),
    [
        ("linear", "ACEScg"),
        ("srgb", "ACEScct"),
        ("ARRI LogC3 (EI800)", "linear"),
        ("S-Log3 S-Gamut3", "ACEScg"),
        ("linear", "Rec.2100-PQ - Display"),
        ("Rec.2100-HLG - Display", "linear"),
        ("srgb", "Display P3 - Display"),
    ],
)
def test_convert_matches_opencolorio(have, want):
    names = {"linear": "lin_rec709", "srgb": "srgb_texture"}
    frame = picture()
    expected = on_cpu(ocio.ColorSpaceTransform(names.get(have, have), names.get(want, want)), frame)
    close(apply("convert", constant(frame, colorspace=have), colorspace=want), expected, 2e-4)


def hable(x):
    a, b, c, d, e, f = 0.15, 0.5, 0.1, 0.2, 0.02, 0.3
    return (x * (a * x + c * b) + d * e) / (x * (a * x + b) + d * f) - e / f


@pytest.mark.parametrize(
    ("operator", "curve"),
    [("reinhard", lambda x: x * (1 + x / 36) / (1 + x)), ("hable", lambda x: hable(x) / hable(6)), ("clip", abs)],
)
def test_tone_curves(operator, curve):
    frame = picture() * np.float32([4, 4, 4, 1])
    mapped = apply("tonemap", constant(frame, colorspace="linear"), operator=operator, exposure=1, white=6)
    close(mapped, np.dstack([encode(curve(2.0 * frame[..., :3]).clip(0, 1)), frame[..., 3]]))


def test_aces_matches_opencolorio():
    frame = picture() ** 3 * np.float32([8, 8, 8, 1])
    view = ocio.DisplayViewTransform("ACEScg", "sRGB - Display", "ACES 2.0 - SDR 100 nits (Rec.709)")
    close(apply("tonemap", constant(frame, colorspace="ACEScg"), operator="aces"), on_cpu(view, frame), 1e-3)


def test_tonemap_survives_nan_and_infinity():
    close(apply("tonemap", constant(row((np.nan, np.inf, -1, 1)), colorspace="linear")), (0, 1, 0, 1))


def test_tonemap_decodes_hdr_video():
    clip = {"type": "read", "path": str(corpus("video/hlg10-color-test.mp4")), "size": "16x9", "format": "rgba32f"}
    keys = {"operator": "clip", "exposure": -4, "colorspace": "linear"}
    light = on_cpu(ocio.ColorSpaceTransform("Rec.2100-HLG - Display", "lin_rec709"), apply("adjust", clip))
    close(apply("tonemap", clip, **keys)[..., :3], (light[..., :3] / 16).clip(0, 1), 2e-4)


@pytest.mark.parametrize("interpolation", ["tetrahedral", "linear"])
@pytest.mark.parametrize("name", CORPUS_LUTS)
def test_real_luts_match_opencolorio(name, interpolation, tmp_path):
    path = corpus(f"lut/{name}.cube")
    # OpenColorIO itself reads the two with a shaper only without their titles.
    untitled = write(tmp_path / path.name, re.sub("TITLE.*\n", "", path.read_text()))
    frame = picture(40, 30) * np.float32([2.4, 2.4, 2.4, 1]) - np.float32([0.2, 0.2, 0.2, 0])
    frame[:15] = picture(40, 15)
    how = ocio.INTERP_LINEAR if interpolation == "linear" else ocio.INTERP_BEST
    expected = on_cpu(ocio.FileTransform(str(untitled), interpolation=how), frame)
    close(apply("lut", frame, file=str(path), interpolation=interpolation), expected)


@pytest.mark.parametrize(
    ("kind", "suffix"),
    [
        ("resolve_cube", "cube"),
        ("flame", "3dl"),
        ("cinespace", "csp"),
        ("spi3d", "spi3d"),
        ("Academy/ASC Common LUT Format", "clf"),
    ],
)
def test_other_kinds_of_lut(kind, suffix, tmp_path):
    baker = ocio.Baker()
    baker.setConfig(crossframe.colour_config())
    baker.setFormat(kind)
    baker.setInputSpace("ACEScct")
    baker.setTargetSpace("srgb_texture")
    baker.setCubeSize(17)
    path = write(tmp_path / f"look.{suffix}", baker.bake())
    expected = on_cpu(ocio.FileTransform(str(path), interpolation=ocio.INTERP_BEST), picture())
    close(apply("lut", picture(), file=str(path)), expected, 1e-4)


def test_a_lut_as_people_save_it_and_after_an_edit(tmp_path):
    path, frame = tmp_path / "50% $HOME é.CUBE", row((0.25, 0.5, 1, 0.5))
    path.write_text(INVERT, encoding="utf-8-sig", newline="\r\n")
    close(apply("lut", frame, file=str(path), strength=0.75), (0.625, 0.5, 0.25, 0.5))
    path.write_text("LUT_1D_SIZE 2\n0 0 0\n2 2 2\n")
    close(apply("lut", frame, file=str(path), inverse=True), (0.125, 0.25, 0.5, 0.5), 1e-3)


@pytest.mark.parametrize(
    "contents", [b"", b"LUT_3D_SIZE 2\n0 0 0\n", b"LUT_1D_SIZE 2\n0 0 0\n1 x 1\n", b"\x89PNG\xff\0"]
)
def test_a_broken_lut_is_refused_by_name(contents, tmp_path):
    (tmp_path / "look.cube").write_bytes(contents)
    with pytest.raises(PipelineError, match=r"look\.cube cannot be read as a LUT"):
        apply("lut", picture(), file=str(tmp_path / "look.cube"))


def test_shuffle():
    first, second = picture(), picture(seed=1)
    close(apply("shuffle", first, channels="bgar"), first[..., [2, 1, 3, 0]], 0)
    close(apply("shuffle", first, channels="a"), first[..., 3], 0)
    close(apply("shuffle", first, channels=[0, "r", 1]), first[..., :1] * (0, 1, 0, 0) + (0, 0, 1, 1), 0)
    joined = apply("shuffle", first, second, channels=["r", "g", "in1.r", "in1.luma"])
    close(joined, np.dstack([first[..., :2], second[..., 0], second[..., :3] @ LUMA]))


@pytest.mark.parametrize(("channels", "message"), [("rg", "not 2"), ("rgx", "no channel 'x'"), ("m.r", "in0.r")])
def test_wrong_channels(channels, message):
    with pytest.raises(PipelineError, match=message):
        apply("shuffle", picture(), channels=channels)
