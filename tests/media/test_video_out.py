"""Written video, as other tools see it."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest

import crossframe
from media.clips import decode, distance, ffprobe, make, numbered, numbers, planes_of, read, sound_of, tool, write, yuv
from support import constant, random_frame, run_python

pytestmark = pytest.mark.filterwarnings("error::crossframe.CrossframeWarning")


def plain(colour, size=(64, 64), dtype=np.uint8):
    return constant(np.full((size[1], size[0], 4), colour, dtype))


RED, GLASS = plain((255, 0, 0, 255)), plain((255, 255, 255, 128))


def test_red_at_720p_is_63_and_tagged(tmp_path):
    (frame,) = decode(write(plain((255, 0, 0, 255), (1280, 720)), tmp_path / "a.mp4"))
    assert [round(plane.mean()) for plane in planes_of(frame)] == [63, 102, 240]
    assert (frame.colorspace, frame.color_primaries, frame.color_trc, frame.color_range) == (1, 1, 1, 1)


@pytest.mark.parametrize(
    ("name", "keys", "codec", "format", "stored"),
    [
        ("a.MP4", {}, "h264", "yuv420p", (63, 102, 240)),
        ("a.mp4", {"codec": "hevc", "pixel_format": "yuv420p10le"}, "hevc", "yuv420p10le", (250, 409, 960)),
        ("a.mp4", {"codec": "av1"}, "av1", "yuv420p", (63, 102, 240)),
        ("a.mp4", {"matrix": "bt601", "range": "full"}, "h264", "yuvj420p", (76, 85, 255)),
        ("a.webm", {"alpha": False}, "vp9", "yuv420p", (63, 102, 240)),
        ("a.mov", {"alpha": False}, "prores", "yuv422p10le", (250, 409, 960)),
        ("a.mkv", {"codec": "H.264", "quality": 90}, "h264", "yuv420p", (63, 102, 240)),
        ("a.mkv", {}, "ffv1", "bgra", None),
        ("a.gif", {}, "gif", "bgra", None),
        ("a.y4m", {}, "rawvideo", "yuv420p", (81, 90, 240)),
    ],
)
def test_each_format(tmp_path, capfd, name, keys, codec, format, stored):
    path = write(RED, tmp_path / name, settings={"frames": 5, "fps": 25}, **keys)
    assert capfd.readouterr() == ("", "")
    if stored:
        assert distance([plane.mean() for plane in planes_of(decode(path)[4])], stored) <= 2
    assert distance(crossframe.to_float(read(path)[4]), (1, 0, 0, 1)) < 0.02
    (stream,) = ffprobe(path)
    facts = [stream[key] for key in ("codec_name", "pix_fmt", "nb_read_packets", "r_frame_rate")]
    assert facts == [codec, format, "5", "25/1"]
    if stored and codec != "rawvideo":
        assert stream["color_space"] == ("smpte170m" if "matrix" in keys else "bt709")


@pytest.mark.parametrize("format", ["rgba8", "rgba16", "r8", "r16"])
def test_ffv1_is_bit_exact(tmp_path, format):
    frame = random_frame(format, 37, 11)
    first = write(constant(frame), tmp_path / "a.mkv", settings={"frames": 2})
    np.testing.assert_array_equal(read(write(first, tmp_path / "b.mkv")), np.stack([frame] * 2), strict=True)


@pytest.mark.parametrize("name", ["a.webm", "a.mov", "a.mkv"])
def test_alpha_is_kept_where_the_codec_has_it(tmp_path, name):
    assert distance(255 * crossframe.to_float(read(write(GLASS, tmp_path / name))[0]), (255, 255, 255, 128)) <= 1
    assert (crossframe.to_float(read(write(GLASS, tmp_path / name, alpha=False))[0])[..., 3] == 1).all()


def test_a_gif_keeps_its_colours_holes_and_times(tmp_path):
    def bars(frame):
        image = np.zeros((8, 8, 4), np.uint8)
        image[frame.index] = (200, 40 * frame.index, 7, 255)
        return image

    path = write({"type": "python", "function": bars, "size": "8x8"}, tmp_path / "a.gif", settings={"frames": 4})
    assert [frame.pts for frame in decode(path)] == [0, 3, 7, 10]
    for index, frame in enumerate(read(path)):
        assert distance(frame[index], (200, 40 * index, 7, 255)) <= 1
        assert np.count_nonzero(frame[..., 3]) == 8


def test_nothing_is_dropped_in_silence(tmp_path):
    with pytest.warns(crossframe.CrossframeWarning, match="transparency"):
        write(GLASS, tmp_path / "a.mp4")
    floats = plain(1, dtype=np.float16)
    with pytest.warns(crossframe.CrossframeWarning, match="keeps 8 bits of rgba16f"):
        write(floats, tmp_path / "a.mp4")
    write(floats, tmp_path / "a.mp4", pixel_format="yuv420p")
    write(floats, tmp_path / "a.mp4", format="rgba8")
    write(GLASS, tmp_path / "a.mp4", alpha=False)


def test_hdr_keeps_its_values_and_tags(tmp_path):
    hdr = "log-level=none:master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,1)"
    options = {"x265-params": f"{hdr}:max-cll=1000,400:lossless=1"}
    frames = [yuv((500, 450, 600), (64, 64), "yuv420p10le") for _ in range(3)]
    source = make(tmp_path / "a.mp4", frames, "libx265", options=options, colorspace=9, color_trc=16, color_primaries=9)
    before, after = decode(source)[0], decode(write(source, tmp_path / "b.mp4", quality=100))[0]
    assert (after.format.name, after.colorspace, after.color_trc, after.color_primaries) == ("yuv420p10le", 9, 16, 9)
    assert distance([plane.mean() for plane in planes_of(after)], (500, 450, 600)) <= 1
    for kind in ("MASTERING_DISPLAY_METADATA", "CONTENT_LIGHT_LEVEL"):
        assert bytes(after.side_data[kind]) == bytes(before.side_data[kind])


@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize("codec", ["h264", "hevc", "av1", "vp9"])
def test_very_short_videos(tmp_path, codec, count):
    frames = decode(write(RED, tmp_path / "a.mp4", settings={"frames": count}, codec=codec))
    assert [frame.time for frame in frames] == [index / 30 for index in range(count)]


def test_quality_buys_bytes(tmp_path):
    source = constant(random_frame("r8", 64, 64))
    low, high = (write(source, tmp_path / f"{quality}.mp4", quality=quality).stat().st_size for quality in (10, 90))
    assert high > 2 * low


@pytest.mark.parametrize(
    ("name", "keys", "message"),
    [
        ("a.mp4", {"size": "33x16"}, r"(?s)even.*size: 32x16.*yuv444p.*\.webm"),
        ("a.mp4", {"codec": "h246"}, "Did you mean 'h264'"),
        ("a.webm", {"codec": "h264"}, "cannot hold h264"),
        ("a.mp4", {"pixel_format": "yuva420p"}, "cannot store yuva420p"),
        ("a.mp4", {"alpha": True}, "has no alpha"),
        ("a.mp4", {"options": {"presett": "slow"}}, "Did you mean 'preset'"),
        ("a.mp4", {"options": {"preset": "quick"}}, "quick"),
        ("a.mp4", {"options": {"colorspace": "bt470bg"}}, "matrix:"),
        ("a.mkv", {"quality": 50}, "no `quality`"),
        ("a.mp4", {"first": 0}, "does not apply"),
        ("a.png", {"codec": "h264"}, "does not apply"),
        ("a.mp4", {"audio_from": "clip"}, "there is no node 'clip'"),
        ("a.mp5", {}, "Did you mean '.mp4'"),
        ("a_%04d.mp4", {}, "sequence"),
    ],
)
def test_what_a_codec_cannot_take_is_refused_before_any_file(tmp_path, name, keys, message):
    with pytest.raises(crossframe.PipelineError, match=message):
        write(RED, tmp_path / "new" / name, **keys)
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize(("name", "keys"), [("a.mp4", {"pixel_format": "yuv444p"}), ("a.webm", {}), ("a.mov", {})])
def test_the_ways_out_for_an_odd_size_work(tmp_path, name, keys):
    (frame,) = read(write(plain((255, 0, 0, 255), (33, 17)), tmp_path / name, **keys))
    assert frame.shape == (17, 33, 4)
    assert distance(crossframe.to_float(frame), (1, 0, 0, 1)) < 0.02
    assert read(write(tmp_path / name, tmp_path / "even.mp4", size="32x16", format="rgba8"))[0].shape == (16, 32, 4)


def test_a_failed_run_leaves_the_old_file(tmp_path):
    def fails(frame):
        return np.zeros((16, 32)) + 1 / (frame.index - 20)

    (path := tmp_path / "a.mp4").write_bytes(b"old")
    with pytest.raises(crossframe.NodeError):
        write({"type": "python", "function": fails, "size": "32x16"}, path, settings={"frames": 30})
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [("a.mp4", b"old")]


def test_a_full_disk_is_named(tmp_path):
    """A limit on file size fails a write as a full disk does."""
    np.save(tmp_path / "in.npy", random_frame("r8", 48, 48))
    names = ["a.mp4", "a.mkv", "a.gif", "a.y4m", "a.png", "a.jpg", "a.webp", "a.tif", "a.exr", "a.npy", "a.jsonl"]
    script = f"""
        import crossframe, resource
        for name in {names}:
            nodes = dict(a=dict(type="read", path="in.npy"), b=dict(type="write", input="a", path=name))
            with crossframe.open_pipeline(dict(nodes=nodes), device="cpu") as pipeline:
                resource.setrlimit(resource.RLIMIT_FSIZE, (10 if "json" in name else 1000, -1))
                try:
                    pipeline.render()
                except crossframe.NodeError as error:
                    print(error.cause)
    """
    result = run_python(script, cwd=tmp_path, env={"PYTHONDONTWRITEBYTECODE": "1"})
    assert result.stdout.splitlines() == [f"cannot write {name}: File too large" for name in names], result.stderr
    assert os.listdir(tmp_path) == ["in.npy"]


def through_pipes(tmp_path, data, *flags):
    (tmp_path / "p.yaml").write_text("nodes: {a: {type: read, path: '-'}, b: {type: write, input: a, path: '-'}}")
    command = [sys.executable, "-c", "from crossframe.cli import main; main()", "render", tmp_path / "p.yaml", *flags]
    return subprocess.run(command, input=data, capture_output=True, timeout=60)


def test_pipes(tmp_path):
    data = make(tmp_path / "a.y4m", numbered(12), "wrapped_avframe", rate=25).read_bytes()
    result = through_pipes(tmp_path, data, "--json", "--set", "a.start=2f")
    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith(b"YUV4MPEG2 W32 H16 F25:1")
    (tmp_path / "b.y4m").write_bytes(result.stdout)
    assert numbers(read(tmp_path / "b.y4m")) == list(range(2, 12))
    grey = tool("ffmpeg", "-i", "-", "-vf", "extractplanes=y", "-f", "rawvideo", "-", input=result.stdout)
    assert list(grey[:: 32 * 16]) == list(range(26, 56, 3))


@pytest.mark.parametrize(("cut", "message"), [(-100, b"cut short in frame 2"), (0, b"is empty")])
def test_a_broken_pipe_is_an_error(tmp_path, cut, message):
    result = through_pipes(tmp_path, make(tmp_path / "a.y4m", numbered(3), "wrapped_avframe").read_bytes()[:cut])
    assert result.returncode == 2
    assert message in result.stderr


@pytest.mark.parametrize(("fps", "count"), [(60, 30), (120, 48), (51, 51)])
def test_a_fast_gif_keeps_its_speed(tmp_path, fps, count):
    """Viewers show a delay of under two hundredths of a second as ten."""
    with pytest.warns(crossframe.CrossframeWarning, match=f"so {count - 50 * count // fps} are left out"):
        path = write(plain((255, 0, 0, 255), (4, 4)), tmp_path / "a.gif", settings={"frames": count, "fps": fps})
    delays = re.findall(b"\x21\xf9\x04.(..)", path.read_bytes(), re.DOTALL)
    assert delays == [b"\2\0"] * (50 * count // fps)


@pytest.mark.parametrize(
    ("keys", "frames", "clicks", "end"),
    [
        ({}, None, [0.5], 1),
        ({"start": 0.2}, range(5, 25), [0.1], 0.8),
        ({"duration": 0.3}, None, [], 0.3),
        ({"duration": 0.3}, range(10, 25), [], 0.6),
        ({"start": 0.4, "duration": 0.4, "loop": True}, None, [0.1, 0.5, 0.9], 1),
    ],
)
def test_sound_comes_from_a_read_whose_picture_is_not_used(tmp_path, keys, frames, clicks, end):
    """It has another rate and length than the video, and sets neither."""
    music = {"type": "read", "path": str(make(tmp_path / "music.mp4", numbered(45), sound="aac")), **keys}
    out = {"type": "write", "input": "red", "path": str(tmp_path / "a.mp4"), "audio_from": "music"}
    mute = {"type": "write", "input": "red", "path": str(tmp_path / "mute.mp4")}
    nodes = {"music": music, "red": RED, "out": out, "mute": mute}
    with crossframe.open_pipeline({"fps": 25, "frames": 25, "nodes": nodes}) as pipeline:
        pipeline.render(frames)
    _, heard, until = sound_of(tmp_path / "a.mp4")
    assert len(decode(tmp_path / "a.mp4")) == len(frames or range(25))
    assert heard == pytest.approx(clicks, abs=0.001) and until == pytest.approx(end, abs=0.025)
    assert [stream["codec_type"] for stream in ffprobe(tmp_path / "mute.mp4")] == ["video"]
