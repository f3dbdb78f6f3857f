"""Reading files that hold only sound, and writing sound with or without a picture."""

import json

import av
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from crossframe import CrossframeWarning, PipelineError
from crossframe.media import AudioTrack
from media.clips import decode, ffprobe, make, numbered, sound_of, tool
from sound.sounds import RATE, convert, decoded, heard, hiss, lag, lufs, reading, sine, softened, wav, written
from support import cli

NOISE = hiss(2)
GREY = {"type": "solid", "color": "grey"}


@pytest.fixture
def song(tmp_path):
    return reading(wav(tmp_path / "song.wav", NOISE))


@pytest.mark.parametrize("name", ["a.flac", "a.mp3", "a.ogg", "a.opus", "a.mp4", "a.webm"])
def test_a_sound_file_has_its_exact_length_and_place(tmp_path, name):
    tone = sine(300, 60_007 / 48_000, rate=48_000)
    path = convert(wav(tmp_path / "a.wav", tone, 48_000), tmp_path / name)
    samples = heard(AudioTrack.of_sound_file(path))[:, 0]
    assert abs(len(samples) - 60_007) <= (48 if name == "a.mp4" else 0)  # ffmpeg rounds an MP4 to milliseconds
    assert_allclose(samples[:59_000], decoded(path)[0][:59_000, 0], atol=1e-4)


@pytest.mark.parametrize(("name", "options"), [("a.aac", []), ("a.mp3", ["-q:a", 2, "-write_xing", 0])])
def test_a_length_is_not_guessed_from_the_bit_rate(tmp_path, name, options):
    path = convert(wav(tmp_path / "a.wav", np.pad(NOISE, ((5 * RATE, 0), (0, 0)))), tmp_path / name, *options)
    assert AudioTrack.of_sound_file(path).duration * RATE == len(decoded(path)[0])


def test_cover_art_is_no_picture(tmp_path, song):
    cover = ["-f", "lavfi", "-i", "color=s=16x16:d=0.04", "-map", 0, "-map", 1, "-c:v", "png"]
    path = convert(song["path"], tmp_path / "a.mp3", *cover, "-disposition:v", "attached_pic")
    assert len(decoded(written({"song": reading(path)}, tmp_path / "b.wav", input="song"))[0]) == len(NOISE)


def test_start_duration_and_loop(tmp_path, song):
    nodes = {"song": song | {"start": 0.5, "duration": 0.33, "loop": 3}}
    samples, _ = decoded(written(nodes, tmp_path / "a.wav", input="song"))
    laps = [softened(NOISE[4000:6640], start=lap > 0) for lap in range(3)]
    assert_allclose(samples, np.concatenate(laps), atol=2**-22)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"fit": "cover"}, "`fit` is for pictures"),
        ({"size": "8x8"}, "`size` is for pictures"),
        ({"start": "48f"}, "`start` is in frames"),
        ({"start": 2}, r"past the end: song\.wav lasts 2\.000 s"),
        ({"duration": 0}, "too short"),
    ],
)
def test_what_a_sound_file_cannot_do_is_refused(tmp_path, song, keys, message):
    with pytest.raises(PipelineError, match=message):
        written({"song": song | keys}, tmp_path / "a.wav", input="song")


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.mp3", "a.m4a", "a.ogg", "a.opus"])
def test_sound_alone_has_the_exact_length(tmp_path, name):
    tone = sine(300, 30_011 / 48_000, rate=48_000)
    path = written({"tone": reading(wav(tmp_path / "in.wav", tone, 48_000))}, tmp_path / name, input="tone")
    samples, rate = decoded(path)
    assert rate == 48_000 and (ffprobe(path)[0]["duration_ts"] if name == "a.m4a" else len(samples)) == 30_011
    assert lag(samples[:, 0], tone) == 0


def test_a_picture_sets_the_rate_and_length_of_its_sound_but_is_never_made(tmp_path, song):
    def fail(image):
        raise AssertionError

    clip = reading(make(tmp_path / "a.mov", numbered(25), rate=25, sound="pcm_s16le"))
    nodes = {"clip": clip, "song": song, "never": {"type": "python", "function": fail, "input": "clip"}}
    keys = {"input": "never", "settings": {"fps": None}}
    samples, rate = decoded(written(nodes, tmp_path / "a.wav", range(10, 25), **keys))
    assert (len(samples), rate) == (28_800, 48_000) and abs(samples.argmax() - 4806) <= 1
    assert len(decoded(written(nodes, tmp_path / "b.wav", audio_from=["never", "song"], **keys))[0]) == 48_000


def test_a_song_sets_the_length_and_is_copied_as_packets(tmp_path, song):
    def packets(path):
        with av.open(str(path)) as container:
            return [bytes(packet) for packet in container.demux(audio=0) if packet.size]

    source = convert(song["path"], tmp_path / "a.m4a", "-ar", 48_000)
    nodes = {"song": reading(source), "same": {"type": "sound", "input": "song"}, "grey": GREY}
    video = written(nodes, tmp_path / "a.mp4", input="grey", audio_from=["same"])
    assert len(decode(video)) == 20
    assert packets(video) == packets(source) == packets(written(nodes, tmp_path / "b.m4a", input="same"))
    assert ffprobe(written(nodes, tmp_path / "c.m4a", range(3, 10), input="same"))[0]["duration_ts"] == 33_600


def test_a_list_is_mixed_and_a_silent_name_in_it_is_a_warning(tmp_path, song):
    nodes = {"song": song, "tone": reading(wav(tmp_path / "tone.wav", sine(200, 1))), "grey": GREY}
    with pytest.warns(CrossframeWarning, match="'grey' has no sound"):
        path = written(nodes, tmp_path / "a.mkv", input="grey", audio_from=["song", "grey", "tone"])
    assert_allclose(decoded(path)[0][:, 0], NOISE[:, 0] + np.pad(sine(200, 1), (0, RATE)), atol=1e-6)


def test_an_edit_is_level_with_its_picture(tmp_path):
    clip = reading(make(tmp_path / "in.mp4", numbered(30), sound="aac"))
    nodes = {"clip": clip, "late": {"type": "sound", "input": "clip", "at": "6f"}}
    path = written(nodes, tmp_path / "a.mp4", range(3, 30), {"fps": 30}, input="late")
    assert sound_of(path)[1] == pytest.approx([0.6], abs=0.001)


@pytest.mark.parametrize(
    ("name", "keys", "message"),
    [
        ("a.mp4", {"input": "song"}, r"(?s)'song' is a sound, and has no frames for a\.mp4.*audio_from: song"),
        ("a.png", {"input": "song"}, "'song' is a sound"),
        ("a.mp4", {"input": "grey", "audio_from": "grey"}, "(?s)'grey' has no sound.*song"),
        ("a.mp4", {"input": "grey", "audio_from": "sogn"}, "Did you mean 'song'"),
        ("a.png", {"input": "grey", "audio_from": "song"}, "does not apply"),
        ("a.wav", {"input": "grey"}, "'grey' has no sound"),
        ("a.wav", {"inputs": ["song", "song"]}, r"audio_from: \[song, song\]"),
        ("a.wav", {"input": "song", "audio": False}, "would hold nothing"),
        ("a.wav", {"input": "song", "codec": "h264"}, "does not apply to a sound file"),
        ("a.wav", {"input": "loop", "loudness": -16}, "has no end"),
    ],
)
def test_what_cannot_be_written_is_refused(tmp_path, song, name, keys, message):
    with pytest.raises(PipelineError, match=message):
        written({"song": song, "loop": song | {"loop": True}, "grey": GREY}, tmp_path / name, **keys)
    assert not (tmp_path / name).exists()


@pytest.mark.parametrize(("name", "keys"), [("a.gif", {"audio_from": "song"}), ("a.mp4", {"loudness": -16})])
def test_a_key_with_no_effect_is_a_warning(tmp_path, song, name, keys):
    with pytest.warns(CrossframeWarning, match="has no effect"):
        written({"song": song, "grey": GREY}, tmp_path / name, settings={"frames": 2}, input="grey", **keys)


@pytest.mark.parametrize(("channels", "rate", "name"), [(1, 44_100, "a.wav"), (6, 48_000, "a.flac")])
def test_loudness_is_what_ffmpeg_measures(tmp_path, channels, rate, name):
    """With a quiet stretch and a silent one, which the two gates leave out."""
    samples = hiss(3, channels, rate) * np.repeat([1, 0.05, 0], rate)[:, None] * np.linspace(0.1, 0.6, channels)
    path = written({"in": reading(wav(tmp_path / "in.wav", samples, rate))}, tmp_path / name, input="in", loudness=-20)
    assert lufs(path) == pytest.approx(-20, abs=0.11)
    result = decoded(path)[0]
    assert_allclose(result, samples * result.max() / samples.max(), atol=1e-5)


def test_peaks_are_limited_and_a_missed_loudness_is_a_warning(tmp_path):
    spiky = sine(300, 2, 0.002) + (np.arange(2 * RATE) % 800 == 0) * 0.5
    with pytest.warns(CrossframeWarning, match="reaches -.* LUFS, not -10"):
        path = written({"in": reading(wav(tmp_path / "in.wav", spiky))}, tmp_path / "a.wav", input="in", loudness=-10)
    assert decoded(path)[0].max() == pytest.approx(10 ** (-1 / 20), abs=1e-4)


def test_silence_stays_silence(tmp_path):
    nodes = {"in": reading(wav(tmp_path / "in.wav", np.zeros(RATE)))}
    assert not decoded(written(nodes, tmp_path / "a.wav", input="in", loudness=-16))[0].any()


def test_a_loud_mix_is_limited_and_not_clipped(tmp_path):
    nodes = {"tone": reading(wav(tmp_path / "in.wav", sine(200, 2, 0.8)))}
    with pytest.warns(CrossframeWarning, match="passes full scale"):
        path = written(nodes, tmp_path / "a.wav", input="tone", audio_from=["tone", "tone"])
    assert_allclose(decoded(path)[0][:, 0], sine(200, 2, 1), atol=0.001)


def test_mp3_mixes_surround_down_before_the_loudness_is_set(tmp_path):
    nodes = {"in": reading(wav(tmp_path / "in.wav", np.tile(sine(500, 1, rate=32_000)[:, None], 6), 32_000))}
    with pytest.warns(CrossframeWarning, match="MP3 holds two channels"):
        path = written(nodes, tmp_path / "a.mp3", input="in", loudness=-16)
    assert decoded(path)[0].shape[1] == 2 and lufs(path) == pytest.approx(-16, abs=0.5)


def test_ranges_and_parts_have_the_samples_of_a_whole_render(tmp_path, song):
    nodes = {
        "song": reading(convert(song["path"], tmp_path / "song.m4a"), loop=True),
        "bed": {"type": "sound", "input": "song", "volume": {"expr": "1 + time"}, "fade_out": 0.5},
        "grey": GREY,
        "video": {"type": "write", "input": "grey", "path": "a.mkv", "audio_from": "bed", "loudness": -18},
        "alone": {"type": "write", "input": "bed", "path": "a.flac", "loudness": -18},
    }
    file = tmp_path / "pipeline.yaml"
    file.write_text(json.dumps({"size": "16x16", "fps": 10, "frames": 25, "nodes": nodes}))

    def render(*flags):
        assert cli("render", file, *flags).exit_code == 0
        return np.array(
            [
                np.frombuffer(tool("ffmpeg", "-i", tmp_path / name, "-f", "s32le", "-"), "i4")
                for name in ("a.mkv", "a.flac")
            ]
        )

    whole = render()
    assert whole.shape == (2, 20_000)
    assert_array_equal(render("--resume", "--part-frames", 7), whole)
    assert_array_equal(render("--frames", "17:23"), whole[:, 13_600:18_400])
