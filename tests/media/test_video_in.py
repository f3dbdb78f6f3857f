"""What a video's stored values mean."""

from fractions import Fraction

import av
import numpy as np
import pytest

import crossframe
from crossframe.media import iter_frames, open_clip
from crossframe.media.color import Color
from crossframe.media.convert import Layout, Packer, Unpacker
from media.clips import distance, make, noise, numbered, planes_of, read, to_rgb, write, yuv

HD, SD = (1280, 8), (32, 16)


@pytest.mark.parametrize(
    ("values", "size", "tags", "keys", "expected"),
    [
        ((63, 102, 240), SD, {"colorspace": 1}, {}, (255, 0, 0)),
        ((81, 90, 240), HD, {"colorspace": 6}, {}, (255, 0, 0)),
        ((63, 102, 240), HD, {}, {}, (255, 0, 0)),
        ((81, 90, 240), SD, {}, {}, (255, 0, 0)),
        ((63, 102, 240), SD, {}, {"matrix": "bt709"}, (255, 0, 0)),
        ((81, 90, 240), HD, {"colorspace": 1}, {"matrix": "bt601"}, (255, 0, 0)),
        ((74, 97, 240), SD, {"colorspace": 9}, {}, (255, 0, 0)),
        ((16, 128, 128), SD, {"color_range": 2, "colorspace": 1}, {}, (16, 16, 16)),
        ((16, 128, 128), SD, {}, {"range": "full"}, (16, 16, 16)),
        ((16, 128, 128), SD, {"color_range": 2, "colorspace": 1}, {"range": "limited"}, (0, 0, 0)),
        ((81, 90, 240), SD, {"colorspace": 3, "color_trc": 9, "color_primaries": 3}, {}, (255, 0, 0)),
        ((235, 128, 128), SD, {}, {}, (255, 255, 255)),
    ],
)
def test_matrix_and_range(tmp_path, values, size, tags, keys, expected):
    (frame,) = read(make(tmp_path / "a.mp4", [yuv(values, size)], **tags), **keys)
    assert distance(frame, (*expected, 255)) <= (values[1] != 128)


@pytest.mark.parametrize("width", [1, 5, 64, 257, 320])
@pytest.mark.parametrize(("format", "bits"), [("yuv444p", 8), ("yuva444p10le", 10)])
def test_the_matrix_rounds_exactly_both_ways_at_any_width(format, bits, width):
    frame, size = noise(format, (width, 3)), (width, 3)
    result = Unpacker(frame, Color(1), size, size)(frame)
    most = np.iinfo(result.dtype).max
    assert distance(result[..., :3], to_rgb(*planes_of(frame)[:3], bits=bits) * most) < 0.55
    luma = (result[..., :3] / most @ (0.2126, 0.7152, 0.0722) * 219 + 16) * 2 ** (bits - 8)
    assert distance(planes_of(Packer(Layout.of(format), Color(1), size)(result.copy()))[0], luma) < 0.51


def test_a_ten_bit_ramp_keeps_every_level(tmp_path):
    ramp = np.arange(64, 942).clip(max=940)
    (frame,) = read(make(tmp_path / "a.mp4", [yuv((ramp, 512, 512), (878, 2), "yuv420p10le")]))
    assert frame.dtype == np.uint16
    assert distance(frame[0, :, 1], (ramp - 64) / 876 * 65535) < 0.6


@pytest.mark.parametrize(("siting", "offset"), [("left", 0), ("center", 0.5)])
def test_chroma_siting(tmp_path, siting, offset):
    ramp = 68 + 8 * np.arange(16)
    options = {"qp": "0", "chroma_sample_location": siting}
    (frame,) = read(make(tmp_path / "a.mp4", [yuv((128, 128, ramp))], options=options, colorspace=1))
    red = np.interp(np.arange(32), 2 * np.arange(16) + offset, ramp)
    assert distance(frame[4, :, :3], 255 * to_rgb(np.full(32, 128), np.full(32, 128), red)) < 0.6


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_rotation_and_mirroring_are_applied_and_not_tagged_again(tmp_path, degrees, mirror):
    luma = np.kron([[16, 89], [162, 235]], np.ones((8, 16), int))
    path = make(tmp_path / "a.mp4", [yuv((luma, 128, 128))], turn=(degrees, mirror))
    expected = np.rot90((luma - 16) * 255 // 219, degrees // 90)[:, :: -1 if mirror else 1]
    np.testing.assert_array_equal(read(path)[0][..., 0], expected)
    with av.open(str(write(path, tmp_path / "b.mkv"))) as container:
        frame = next(container.decode(video=0))
        assert frame.rotation == 0
        np.testing.assert_array_equal(frame.to_ndarray(format="rgb24")[..., 0], expected)


@pytest.mark.parametrize("codec", ["libvpx", "libvpx-vp9"])
def test_webm_keeps_its_alpha(tmp_path, codec):
    frames = [yuv((235, 128, 128, 128), format="yuva420p") for _ in range(3)]
    path = make(tmp_path / "a.webm", frames, codec, options={"auto-alt-ref": "0", "crf": "4", "b": "1M"})
    assert distance(read(path), (255, 255, 255, 128)) <= 2


@pytest.mark.parametrize("codec", ["png", "qtrle"])
def test_narrow_rgb_video_is_exact(tmp_path, codec):
    pixels = np.random.default_rng(0).integers(0, 256, (3, 5, 3), np.uint8)
    (frame,) = read(make(tmp_path / "a.mov", [av.VideoFrame.from_ndarray(pixels, "rgb24")], codec))
    np.testing.assert_array_equal(frame[..., :3], pixels)


def test_pixel_aspect_is_kept_or_used_by_fit(tmp_path):
    path = make(tmp_path / "a.mp4", [yuv((235, 128, 128))], sample_aspect_ratio=Fraction(2))
    with av.open(str(write(path, tmp_path / "b.mp4"))) as container:
        assert container.streams.video[0].sample_aspect_ratio == 2
    assert read(path, fit="stretch")[0].shape == (16, 64, 4)
    (frame,) = read(path, size="32x32", fit="contain")
    assert frame[:, 0, 0].tolist() == [0] * 12 + [255] * 8 + [0] * 12
    assert (frame[..., 3] == 255).all()


def test_cover_takes_the_middle_of_the_upright_picture(tmp_path):
    luma = np.repeat([16, 235, 235, 16], 8)
    path = make(tmp_path / "a.mp4", [yuv((luma, 128, 128))], turn=(90,))
    assert distance(read(path, size="8x8", fit="cover"), 255) == 0


def test_a_size_that_changes_needs_fit(tmp_path):
    parts = [make(tmp_path / f"{side}.h264", [yuv((235, 128, 128), (side, 16))] * 2) for side in (32, 48)]
    path = tmp_path / "both.h264"
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    with pytest.raises(crossframe.PipelineError, match=r"(?s)from 32x16 to 48x16 at frame 2.*fit:"):
        read(path)
    assert distance(frames := read(path, fit="stretch"), 255) == 0
    assert np.shape(frames) == (4, 16, 32, 4)


@pytest.mark.parametrize("lost", [0.5, 0.02])
@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mp4", "libx264"), ("a.mkv", "ffv1"), ("a.webm", "libvpx"), ("a.avi", "ffv1"), ("a.y4m", "wrapped_avframe")],
)
def test_a_file_that_is_cut_short_is_refused_when_planning(tmp_path, name, codec, lost):
    path = make(tmp_path / name, [noise("yuv420p", (32, 16), seed) for seed in range(12)], codec)
    if name == "a.mp4":
        path = write(path, tmp_path / "index first.mp4")
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * (1 - lost))])
    with pytest.raises(crossframe.PipelineError, match=f"{path.name}: it is cut short"):
        open_clip(path)


def test_recordings_that_were_joined_with_their_own_clocks_are_refused(tmp_path):
    path = make(tmp_path / "a.ts", [noise("yuv420p", (32, 16), seed) for seed in range(16)])
    assert len(read(path)) == 16
    path.write_bytes(path.read_bytes() * 2)
    with pytest.raises(crossframe.PipelineError, match="jumps back after 16 frames"):
        open_clip(path)


def test_a_gif_that_is_cut_short_is_refused(tmp_path):
    path = write(make(tmp_path / "a.mp4", [noise("yuv420p", (32, 16), seed) for seed in range(5)]), tmp_path / "a.gif")
    assert len(read(path)) == 5
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(crossframe.PipelineError, match="cut short"):
        open_clip(path)


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("a.mkv", "libx264"), ("a.mkv", "ffv1")])
def test_a_hole_in_the_middle_is_an_error(tmp_path, name, codec):
    path = make(tmp_path / name, [noise("yuv420p", (64, 32), seed) for seed in range(20)], codec)
    data = bytearray(path.read_bytes())
    data[len(data) // 3 : len(data) // 2] = bytes(len(data) // 2 - len(data) // 3)
    path.write_bytes(data)
    with pytest.raises(crossframe.PipelineError, match="damaged"):
        list(iter_frames(path))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.mp4", b"", "is empty"),
        ("a.png", b"", "is empty"),
        ("a.mp4", b"hello\n" * 50, "not a media file"),
        ("a.txt", b"hello\n" * 500, "holds no video"),
        ("a.png", b"hello\n" * 50, "not an image"),
        ("a.npy", b"hello\n" * 50, "not a NumPy array"),
        ("a.y4m", b"YUV4MPEG2 W16386 H2 F30:1 C420\nFRAME\n", "16384"),
        ("a.pgm", b"P5 16385 1 255\n" + bytes(16385), "16384"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_file_is_named_with_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(crossframe.PipelineError, match=f"{name}: .*{message}"):
        read(tmp_path / name)


def test_odd_names_are_plain_files(tmp_path):
    folder = tmp_path / "100%d #### é [x]"
    folder.mkdir()
    path = make(tmp_path / "a.mp4", numbered(2)).rename(folder / "concat:take #2 50% [final].MP4")
    assert len(read(write(path, folder / "out: 100%.MKV"))) == 2
