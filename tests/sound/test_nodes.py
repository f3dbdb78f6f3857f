"""`sound`, `spectrum`, and shaders that listen."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from crossframe import PipelineError
from media.clips import decode, make, numbered, numbers
from sound.sounds import RATE, decoded, hiss, reading, sine, wav, written
from support import render, shader, write

TIMES = (np.arange(2 * RATE) + 0.5) / RATE
GREY = {"type": "solid", "color": "grey"}


@pytest.fixture
def steady(tmp_path):
    """Three seconds of a constant, which shows the gain at each sample."""
    return reading(wav(tmp_path / "steady.wav", np.full(3 * RATE, 0.5)))


@pytest.mark.parametrize(
    ("keys", "gain"),
    [
        ({"volume": "-12dB"}, 10**-0.6 + 0 * TIMES),
        ({"volume": {"keyframes": {0: 0, 1: "-20dB"}}}, TIMES.clip(0, 1) / 10),
        ({"volume": {"expr": "time / 2"}, "at": 0.5}, (TIMES > 0.5) * TIMES / 2),
        ({"fade_in": 0.5, "at": 1}, (2 * TIMES - 2).clip(0, 1)),
        ({"fade_out": 0.5}, (4 - 2 * TIMES).clip(0, 1)),
    ],
)
def test_gain_in_a_render_that_is_shorter_than_the_sound(tmp_path, steady, keys, gain):
    nodes = {"steady": steady, "bed": {"type": "sound", "input": "steady", **keys}}
    path = written(nodes, tmp_path / "a.wav", settings={"frames": 20}, input="bed")
    assert_allclose(decoded(path)[0][:, 0], gain / 2, atol=1e-4)


def test_pan_moves_from_left_to_right(tmp_path, steady):
    nodes = {"steady": steady, "bed": {"type": "sound", "input": "steady", "pan": {"keyframes": {0: -1, 2: 1}}}}
    samples = decoded(written(nodes, tmp_path / "a.wav", input="bed"))[0]
    assert_allclose(samples[[0, RATE, 2 * RATE]], [[0.5, 0], [0.5, 0.5], [0, 0.5]], atol=1e-4)


def test_a_picture_is_scored_for_its_own_length(tmp_path, steady):
    clip = reading(make(tmp_path / "in.mp4", numbered(20), rate=10))
    nodes = {"clip": clip, "steady": steady, "both": {"type": "sound", "inputs": ["clip", "steady"], "fade_out": "10f"}}
    assert numbers(render(nodes, "both")) == list(range(20))
    path = written(nodes, tmp_path / "a.wav", input="both")
    assert_allclose(decoded(path)[0][:, 0], (2 - TIMES).clip(0, 1) / 2, atol=1e-4)


def test_a_picture_in_gl_is_passed_on(steady):
    nodes = {
        "red": shader("o = vec4(1, 0, 0, 1);"),
        "steady": steady,
        "both": {"type": "sound", "inputs": ["red", "steady"]},
    }
    assert (render(nodes, "both", frames=1)[0] == [255, 0, 0, 255]).all()


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ({"type": "sound", "input": "steady", "volume": -12}, "decibels such as -12dB"),
        ({"type": "sound", "input": "steady", "fade_in": "5f"}, "in frames, but a sound has none"),
        ({"type": "sound", "input": "steady", "volume": {"link": "beat.level"}}, "cannot follow a link"),
        ({"type": "sound", "input": "grey"}, "'grey' has no sound"),
        ({"type": "spectrum", "input": "grey"}, "'grey' has no sound"),
        ({"type": "spectrum", "input": "steady", "bands": [30, 120]}, r"such as \[\[30, 120\]"),
        ({"type": "spectrum", "input": "steady", "bands": [[120, 30]]}, "from a lower frequency"),
        ({"type": "blur", "input": "steady"}, "is a sound"),
    ],
)
def test_bad_input_is_refused(tmp_path, steady, node, message):
    nodes = {"steady": steady, "grey": GREY, "beat": {"type": "spectrum", "input": "steady"}, "bad": node}
    with pytest.raises(PipelineError, match=message):
        written(nodes, tmp_path / "a.mkv", input="grey", audio_from="bad")


def spectrum(path, output, frames=None, **keys):
    nodes = {"song": reading(path), "beat": {"type": "spectrum", "input": "song", **keys}}
    return np.array(render(nodes, f"beat.{output}", frames=frames, fps=20))


def test_a_sine_gives_its_amplitude(tmp_path):
    samples = np.r_[sine(60, 0.5, 0.8), sine(3001, 0.5, 0.3)]
    path = wav(tmp_path / "a.wav", np.c_[samples, 0 * samples])
    assert_allclose(spectrum(path, "level"), [0.8] * 10 + [0.3] * 10, atol=0.001)
    bands = spectrum(path, "bands", bands=[[30, 120], [2000, 8000], [5000, 6000]])
    assert_allclose(bands[[1, 8, 11, 18]], [[0.8, 0, 0]] * 2 + [[0, 0.3, 0]] * 2, atol=0.002)
    # 40 Hz * 400 ** (7 / 10) is 2652 Hz
    assert spectrum(path, "bands", [15], bands=10).round(2).tolist() == [pytest.approx([0] * 7 + [0.3, 0, 0])]


def test_release_falls_by_time_alone(tmp_path):
    path = wav(tmp_path / "a.wav", np.r_[sine(400, 0.25), np.zeros(RATE)])
    expected = 0.5 * np.exp(-np.maximum(np.arange(25) - 4, 0) / 20 / 0.2)
    assert_allclose(spectrum(path, "level", release=0.2), expected, atol=1e-5)
    path = wav(tmp_path / "b.wav", hiss(2) ** 5)
    assert_array_equal(spectrum(path, "bands", range(31, 40), release=0.1), spectrum(path, "bands", release=0.1)[31:])


def test_a_picture_that_follows_a_song_gets_its_length_and_sound(tmp_path):
    song = np.r_[np.zeros(4000), sine(400, 0.5)]
    nodes = {
        "song": reading(wav(tmp_path / "a.wav", song)),
        "beat": {"type": "spectrum", "input": "song"},
        "flash": shader("o = vec4(level);", params={"level": {"link": "beat.level"}}),
    }
    nodes["flash"]["code"] = "uniform float level;" + nodes["flash"]["code"]
    path = written(nodes, tmp_path / "a.mkv", input="flash")
    assert_allclose([frame.to_ndarray(format="rgb24").mean() for frame in decode(path)], [0] * 5 + [127.5] * 5, atol=1)
    assert_allclose(decoded(path)[0][:, 0], song, atol=1e-6)


@pytest.fixture
def quiet(steady):
    """The constant at 0.25, which a wave shows as 0.625."""
    return {
        "steady": steady,
        "quiet": {"type": "sound", "input": "steady", "volume": 0.5},
        "red": GREY | {"color": "red"},
    }


def test_a_sound_is_a_shadertoy_channel(quiet):
    toy = shader("o = vec4(texture(iChannel0, vec2(.5, .75)).r, texture(iChannel1, vec2(.5)).r, 0, 1);", "quiet", "red")
    frames = render({**quiet, "toy": toy}, "toy", fps=2, format="rgba32f")
    assert len(frames) == 6
    assert_allclose(frames[1][0, 0], [0.625, 1, 0, 1], atol=0.001)


@pytest.mark.parametrize("inputs", [["quiet", "red"], ["red", "quiet"], {"picture": "red", "wave": "quiet"}])
def test_a_sound_goes_to_an_isf_audio_input(tmp_path, quiet, inputs):
    file = write(
        tmp_path / "a.fs",
        """
        /*{"INPUTS": [{"NAME": "picture", "TYPE": "image"}, {"NAME": "wave", "TYPE": "audio"}]}*/
        void main() { gl_FragColor = vec4(IMG_THIS_PIXEL(wave).r, IMG_THIS_PIXEL(picture).r, 0, 1); }
        """,
    )
    isf = {"type": "isf", "file": str(file), "inputs": inputs}
    frame = render({**quiet, "isf": isf}, "isf", frames=[1], format="rgba32f")[0]
    assert_allclose(frame[0, 0], [0.625, 1, 0, 1], atol=0.001)
    with pytest.raises(PipelineError, match="'quiet' is a sound"):
        render({**quiet, "isf": isf | {"inputs": {"picture": "quiet"}}}, "isf")
