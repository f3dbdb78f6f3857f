"""The examples in the guides to media, time, text and templates work."""

import json
import shutil
import wave

import numpy as np
import pytest

from crossframe import PipelineError, media, open_pipeline, to_numpy
from manual.reader import Block, blocks
from support import cli

RATE = 48_000


def render(file, **options):
    with open_pipeline(file, **options) as pipeline:
        return pipeline.render()


def make(path, source, *, frames=1, **keys):
    render({"fps": 10, "frames": frames, "nodes": {**source, "out": {"type": "write", "path": path, **keys}}})


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    """The files that the pages name. Clips have 10 frames a second; `clip.mp4` lasts 6 s, and the song 3 s."""
    folder = tmp_path_factory.mktemp("footage")
    for name, hertz, seconds in ("voice", 1000, 6), ("song", 75, 3):
        tone = 0.4 * np.sin(2 * np.pi * hertz * np.arange(seconds * RATE) / RATE)
        with wave.open(str(folder / f"{name}.wav"), "wb") as file:
            file.setparams((1, 2, RATE, 0, "NONE", ""))
            file.writeframes((tone * 32767).astype("<i2").tobytes())
    card = {"card": {"type": "test_pattern", "size": "64x36"}}
    voice, song = ({name: {"type": "read", "path": folder / f"{name}.wav"}} for name in ("voice", "song"))
    make(folder / "clip.mp4", card | voice, frames=60, input="card", audio_from="voice")
    make(folder / "song.mp3", song, frames=30, input="song")
    make(folder / "a.mp4", card, frames=10, input="card")
    make(folder / "phone.mov", card, frames=2, input="card", codec="hevc", colorspace="rec2100-hlg")
    make(folder / "photo.jpg", card, input="card")
    shutil.copy(folder / "clip.mp4", folder / "b.mp4")
    return folder


@pytest.fixture
def save(footage, tmp_path, monkeypatch):
    """Saves the pipeline files that a page shows into the working directory, beside the footage."""
    shutil.copytree(footage, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def save(page):
        for text in blocks(f"guides/{page}.md", "yaml"):
            if name := Block("yaml", text).file_name:
                (tmp_path / name).write_text(text, encoding="utf-8")

    return save


def frames_in(path):
    return [array for array, _ in media.iter_frames(path)]


def picture(file, node, frame=0, **options):
    with open_pipeline(file, **options) as pipeline:
        return [to_numpy(each.array) for each in pipeline.frames(node, frames=[frame])].pop()


def amplitude(path, hertz, start):
    """Of one tone, over 0.4 s."""
    samples, rate = media.read_audio(path, start, 0.4)
    return 2 * abs(np.mean(samples[:, 0] * np.exp(2j * np.pi * hertz * np.arange(len(samples)) / rate)))


def test_cutting_a_clip(save):
    save("media")
    render("cut.yaml")
    assert len(frames_in("out/cut.mp4")) == 4 * 10


def test_writing_arrays(save, tmp_path):
    save("media")
    render("measure.yaml")
    lines = [json.loads(line) for line in (tmp_path / "out/light.jsonl").read_text().splitlines()]
    assert [list(line) for line in lines] == [["index", "time", "mean"]] * 3
    np.testing.assert_array_equal(np.load("out/mean_0002.npy"), np.float32(lines[2]["mean"]))


def test_media_without_a_pipeline(save):
    names = {}
    exec(blocks("guides/media.md", "python")[0], names)
    np.testing.assert_array_equal(media.read_image("copy.png")[0], media.read_image("photo.jpg")[0])
    assert len(names["samples"]) == RATE // 2


def test_a_photo_for_the_web(save):
    save("images")
    render("web.yaml")
    assert media.read_image("out/small.jpg")[1].size == (640, 360)


def test_stills_from_a_video(save, tmp_path):
    save("reading-video")
    render("stills.yaml")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [f"frame_{n:04d}.png" for n in range(10)]


def test_writing_a_video(save):
    save("writing-video")
    render("card.yaml", set={"card.size": "64x36"})
    assert len(frames_in("out/card.mp4")) == 2 * 30


def test_hdr_and_sdr_from_one_clip(save):
    save("colour")
    render("both.yaml")
    spaces = [{image.colorspace for _, image in media.iter_frames(f"out/{name}.mp4")} for name in ("hdr", "sdr")]
    assert spaces == [{"rec2100-hlg"}, {"srgb"}]


def test_a_fade_into_slow_motion(save):
    save("editing")
    render("edit.yaml")
    assert len(frames_in("out/edit.mp4")) == (1 + 2 - 0.5) * 10


def test_music_under_a_clip(save):
    save("sound")
    render("music.yaml")
    song = amplitude("song.mp3", 75, 1)
    assert amplitude("out/music.mp4", 1000, 1) == pytest.approx(0.4, rel=0.05)
    assert amplitude("out/music.mp4", 75, 1) == pytest.approx(song * 10 ** (-12 / 20), rel=0.05)


def test_a_song_that_replaces_the_sound_and_ducks(save):
    save("sound")
    render("duck.yaml")
    before, after = (amplitude("out/scored.mp4", 75, start) for start in (1, 2.55))
    assert after / before == pytest.approx(10 ** (-18 / 20), rel=0.05)
    assert amplitude("out/scored.mp4", 1000, 1) < 0.001


def test_a_live_recording(save):
    save("live")
    render("record.yaml", set={"card.size": "64x36", "frames": 2})
    assert len(frames_in("out/show.mp4")) == 2


def test_the_relay_with_files_for_its_addresses(save):
    save("live-sources")
    render("relay.yaml", set={"cam.path": "a.mp4", "send.path": "sent.mp4"})
    assert len(frames_in("sent.mp4")) == 10


def test_a_title_stands_at_the_top(save):
    save("text")
    card, title = (picture("title.yaml", node, set={"size": "320x180"}) for node in ("card", "title"))
    rows = np.flatnonzero((card != title).any(axis=(1, 2)))
    assert rows[0] == 0.05 * 180
    assert rows[-1] < 180 / 4


@pytest.mark.parametrize(("width", "height"), [(320, 180), (180, 320)])
def test_a_layout_holds_at_any_size(save, width, height):
    save("layout")
    result = picture("band.yaml", "dot", set={"size": f"{width}x{height}", "card.pattern": "bars"})
    rows = np.flatnonzero((result[:, width // 2] == [0, 0, 0, 255]).all(axis=1))
    assert (rows[0], rows[-1] + 1) == (height * 80 // 100, height * 95 // 100)
    assert result[height // 10, round(0.95 * width - 0.05 * height)].tolist() == [255, 0, 0, 255]


def test_a_dot_fades_in_and_swings(save):
    save("animation")
    red = picture("swing.yaml", "dot", 15)[..., 0]  # at 0.5 s the sine is 1
    assert red.max() == pytest.approx(255 / 2, abs=1)
    assert np.average(np.arange(640) + 0.5, weights=red.sum(axis=0)) == pytest.approx(640 * 3 / 4, abs=0.1)


def test_a_variable_names_the_output(save, tmp_path):
    save("templates")
    render("hello.yaml", vars={"name": "Bob"}, set={"size": "64x36"})
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["Bob.png"]


def test_the_sub_graph_and_its_error(save, tmp_path):
    save("templates")
    render("main.yaml", set={"size": "64x36"})
    assert media.read_image("out/graded.png")[1].size == (64, 36)
    look = tmp_path / "look.yaml"
    look.write_text(look.read_text().replace("sigma", "sgima"))
    with pytest.raises(PipelineError) as raised:
        render("main.yaml")
    assert f"error: {raised.value}".startswith(blocks("guides/templates.md", "")[0].strip())


def test_a_batch_of_photos(save, tmp_path):
    save("batches")
    (tmp_path / "photos").mkdir()
    for name in "one.jpg", "TWO.JPG":
        shutil.copy("photo.jpg", tmp_path / "photos" / name)
    _, *arguments = blocks("guides/batches.md", "sh")[0].replace("'", "").split()
    assert cli(*arguments).exit_code == 0
    sizes = {path.name: media.read_image(path)[1].size for path in (tmp_path / "out").iterdir()}
    assert sizes == {"one.jpg": (32, 18), "TWO.JPG": (32, 18)}
