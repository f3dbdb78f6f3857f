"""Trims, changes of speed, joins and mixes, against arithmetic."""

import contextlib
import os
import pickle
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from crossframe import UsageError
from crossframe.media import AudioReader, AudioTrack, Sound, read_audio
from sound.sounds import RATE, convert, heard, hiss, pitch, sine, softened, track, wav
from support import open_fds

F = Fraction
NOISE = hiss(3)


@pytest.fixture
def noise(tmp_path):
    return track(tmp_path / "noise.wav", NOISE)


@pytest.fixture
def steady(tmp_path):
    """A constant, which shows the gain at each sample."""
    return track(tmp_path / "steady.wav", np.full(3 * RATE, 0.5))


def test_making_a_sound_opens_no_file(tmp_path):
    absent = AudioTrack(tmp_path / "absent.wav", F(0), F(4))
    edit = Sound.joined([(absent.retimed(abs, F(2)), F(0), F(2)), (absent.shaped(volume=2), F(1), F(4))])
    assert Sound.mixed([edit, absent.trimmed(F(-3))]).duration == 7
    assert Sound.joined([(None, F(0), F(1))], F(1)) is None


def test_any_sound_can_be_pickled_with_its_frame(noise):
    plain, curved = pickle.loads(pickle.dumps([noise.shaped(volume=0.5), noise.retimed(lambda t: t, F(1))]))
    assert_array_equal(heard(plain), NOISE / 2)
    with pytest.raises(UsageError, match="left behind"):
        heard(curved)


def test_a_trimmed_track_is_a_track_and_no_more_is_heard(noise):
    assert noise.trimmed(F(0), None) is noise and noise.trimmed(F(0), F(5)) is noise
    middle = noise.trimmed(F(1), F(1))
    assert middle == AudioTrack(noise.path, F(1), F(1))
    assert middle.trimmed(F(1, 2), F(9)) == AudioTrack(noise.path, F(3, 2), F(1, 2))
    assert not heard(middle.trimmed(F(1), F(1)), 0, RATE).any()
    delayed = np.pad(softened(NOISE[RATE : 2 * RATE]), ((RATE,) * 2, (0, 0)))
    assert_allclose(heard(middle.trimmed(F(-1)), 0, 3 * RATE), delayed, atol=1e-7)


def test_a_trimmed_loop_goes_round_and_ends(noise):
    loop = noise.cut(F(1), F(1, 2), loop=True)
    assert loop.duration is None
    samples, rate = read_audio(loop.trimmed(F(1, 4), F(1)), 0, 2)
    assert_allclose(samples[:rate], np.tile(softened(NOISE[8000:12000]), (3, 1))[2000:10000], atol=1e-7)
    assert rate == RATE and not samples[rate:].any()


def test_speeds_of_one_give_the_very_samples(noise):
    assert_array_equal(heard(noise.retimed(lambda t: 0.5 + t, F(2))), NOISE[4000:20000])
    assert_array_equal(heard(noise.retimed(lambda t: 3 - t, F(3))), NOISE[::-1])
    jumping = heard(noise.retimed(lambda t: t if t < 1 else t + 1, F(2)))
    assert_array_equal(jumping[:7800], NOISE[:7800])
    assert_array_equal(jumping[8200:], NOISE[16200:])


@pytest.mark.parametrize("speed", [0.25, 0.9, 2, -0.5, -3])
def test_a_change_of_speed_keeps_pitch_and_level(tmp_path, speed):
    tone = track(tmp_path / "a.wav", sine(440, 7))
    samples = heard(tone.retimed(lambda t: 3.5 + speed * t, F(1)))[:, 0]
    assert pitch(samples) == pytest.approx(440, abs=3)
    assert_allclose(np.abs(samples).reshape(-1, 80).max(axis=1), 0.5, atol=0.02)


def test_a_freeze_is_silent(noise):
    samples = heard(noise.retimed(lambda t: min(t, 1), F(2)))
    assert samples[:7800].all() and not samples[8200:].any()


def test_nothing_drifts_in_a_speed_ramp(tmp_path):
    """The input's value tells its time."""
    clock = track(tmp_path / "a.wav", np.arange(20 * RATE) / RATE / 20)
    times = np.arange(400, 7 * RATE) / RATE
    samples = heard(clock.retimed(lambda t: t / 2 + t * t / 4, F(7)))[400:, 0]
    assert np.abs(20 * samples - (times / 2 + times**2 / 4)).max() < 0.016


def test_overlaps_crossfade_with_equal_power(steady):
    gain = 2 * heard(Sound.joined([(steady, F(0), F(2)), (None, F(1), F(2)), (steady, F(5, 2), F(1))]))[:, 0]
    rise = lambda count: np.sin((np.arange(count) + 0.5) / count * np.pi / 2)  # noqa: E731
    assert_allclose(gain, np.r_[np.ones(8000), rise(8000)[::-1], np.zeros(4000), rise(4000), np.ones(4000)], atol=1e-6)


@pytest.mark.parametrize(
    ("first", "length", "second"),
    [(3, F(1), F(1)), (3, F(1), F(3, 2)), (1, F(2), F(2)), (3, F(1001, 1000), F(1))],
    ids=["cut", "gap", "ends early", "tiny overlap"],
)
def test_no_cut_clicks(steady, first, length, second):
    samples = heard(Sound.joined([(steady.trimmed(F(0), F(first)), F(0), length), (steady, second, F(1))]))[:, 0]
    assert np.abs(np.diff(samples)).max() <= 0.5 / 32 + 1e-6  # 4 ms are 32 samples
    assert (samples[: RATE - 32] == 0.5).all() and (samples[-RATE + 32 :] == 0.5).all()
    assert samples[RATE - 1] < 0.01


def test_a_file_cut_into_frames_and_joined_is_whole_again(noise):
    frame = F(1001, 30000)
    parts = [(noise.trimmed(F(1, 7) + n * frame, frame), n * frame, frame) for n in range(50)]
    assert_array_equal(heard(Sound.joined(parts)), NOISE[1143:][:13347])


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="open files are counted in /proc")
def test_many_parts_keep_their_places_and_few_files_open(tmp_path):
    click = track(tmp_path / "a.wav", np.arange(4 * RATE) == 800)
    length, before = 90 * F(1001, 30000) + F(1, 7000), open_fds()
    with contextlib.closing(AudioReader(Sound.joined([(click, n * length, length) for n in range(200)]))) as reader:
        for n in (199, *range(0, 200, 9)):
            first = int(n * length * RATE)
            assert abs(first + reader.samples(first, 1000).argmax() - (n * length * RATE + 800)) <= 0.5
            assert open_fds() <= before + 2
    assert open_fds() == before


def test_a_mix_has_the_highest_rate_and_the_widest_layout(tmp_path):
    mono = track(tmp_path / "mono.wav", sine(200, 1, 0.25))
    six = track(tmp_path / "six.wav", np.tile(np.arange(6) / 10, (24_000, 1)), 12_000)
    mix = Sound.mixed([mono, six])
    expected = np.arange(6) / 10 + sine(200, 1, 0.25, 12_000)[:, None] * [1, 1, 0, 0, 0, 0]
    assert mix.duration == 2
    assert_allclose(heard(mix)[100:11_900], expected[100:11_900], atol=0.001)


def test_volume_pan_and_fades(steady):
    times = (np.arange(3 * RATE) + 0.5) / RATE
    assert steady.shaped() is steady
    assert_allclose(heard(steady.shaped(volume=lambda t: t / 3))[:, 0], times / 6, atol=1e-4)
    assert_allclose(heard(steady.shaped(pan=0.5))[7], [0.5 * 0.5**0.5, 0.5], atol=1e-6)
    faded = steady.shaped(fade_in=F(1, 2), fade_out=F(1))
    assert_allclose(heard(faded)[:, 0], np.minimum(2 * times, 3 - times).clip(0, 1) / 2, atol=1e-6)
    assert_allclose(heard(faded.until(F(2)))[RATE : 2 * RATE, 0], (2 - times[RATE : 2 * RATE]) / 2, atol=1e-6)


@pytest.mark.parametrize("name", ["a.m4a", "a.mp3", "a.mka"])
def test_any_order_of_ranges_gives_the_same_samples(tmp_path, name):
    song = AudioTrack.of_sound_file(convert(wav(tmp_path / "a.wav", hiss(12)), tmp_path / name))
    parts = [(song.trimmed(F(9)), F(0), F(2)), (song.retimed(lambda t: 11 - t * t, F(2)), F(3, 2), F(2))]
    edit = Sound.mixed([Sound.joined(parts), song.shaped(volume=lambda t: 2 + np.sin(t), pan=-0.3)])
    rng = np.random.default_rng(1)
    for sound, begin in ((song, 8 * 11_025), (edit.mastered(F(7, 2), None, lambda cause: None), 0)):
        whole = heard(sound, begin, 38_000, rate=11_025, repeatable=True)
        with contextlib.closing(AudioReader(sound, 11_025, repeatable=True)) as reader:
            for first, count in [(34_000, 99), (22_040, 30), *rng.integers(0, [35_000, 3000], (20, 2)).tolist()]:
                assert_array_equal(reader.samples(begin + first, count), whole[first : first + count])


@pytest.mark.parametrize("name", ["a.flac", "a.mp3", "a.ogg"])
def test_blocks_meet_without_a_seam_and_end_in_silence(tmp_path, name):
    path = convert(wav(tmp_path / "a.wav", sine(333, 11)), tmp_path / name)
    samples = heard(AudioTrack(path), 0, 31 * RATE, repeatable=True)
    assert_allclose(samples, heard(AudioTrack(path), 0, 31 * RATE), atol=1e-4)
    assert not samples[12 * RATE :].any()
