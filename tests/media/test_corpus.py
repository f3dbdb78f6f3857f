"""Real files, against readers that share no code with ours."""

import re

import av
import numpy as np
import pytest
from PIL import Image as Pillow
from PIL import ImageOps

import crossframe
from crossframe.media import open_clip, read_image
from media.clips import distance, ffprobe, read, tool
from support import corpus

VIDEOS = [
    "internal_emulator_transformer_output.mp4",
    "sowt-with-video.mov",
    "bt601.mov",
    "bt709_full_range.mp4",
    "h265_with_metadata_track.mp4",
    "hlg10-color-test.mp4",
    "sample_android_slow_motion.mp4",
    "bbb_800x640_768kbps_30fps_avc_2b_firstpts_10_sec.mp4",
    "bear-vp9-odd-dimensions.webm",
    "video_with_alpha_result.webm",
]


@pytest.mark.parametrize("name", VIDEOS)
def test_video_matches_ffmpeg(name):
    path = corpus(f"video/{name}")
    stream = next(stream for stream in ffprobe(path) if stream["codec_type"] == "video")
    assert open_clip(path).times.count == int(stream["nb_read_packets"])
    index = min(int(stream["nb_read_packets"]) - 1, 20)
    (frame,) = read(path, range(index, index + 1))
    # ffmpeg must be told what players assume of an untagged file.
    matrix = "bt709" if name.startswith("bbb") else "auto"
    scale = f"scale=in_color_matrix={matrix}:flags=bilinear+accurate_rnd+full_chroma_int"
    filters = f"select=eq(n\\,{index}),{scale}"
    decoder = ["-c:v", "libvpx"] if "alpha" in name else []
    raw = tool(
        "ffmpeg",
        *decoder,
        "-i",
        path,
        "-vf",
        filters,
        *["-frames:v", "1", "-vsync", "0", "-pix_fmt", "rgba", "-f", "rawvideo", "-"],
    )
    error = 255 * crossframe.to_float(frame) - np.frombuffer(raw, np.uint8).reshape(frame.shape)
    assert np.abs(error).mean() < 0.7
    assert np.abs(error.mean((0, 1))).max() < 0.3


def test_pngsuite_matches_pillow_and_ffmpeg():
    paths = sorted(corpus("pngsuite").glob("*.png"))
    assert len(paths) == 161
    for path in paths:
        array, image = read_image(path)
        array = crossframe.convert(array, image.format.with_channels(4))
        with av.open(str(path)) as container:
            frame = next(container.decode(video=0))
            if array.dtype == np.uint8:
                with Pillow.open(path) as picture:
                    if path.name == "tbbn0g04.png":  # Pillow does not scale this 4-bit key as it does the pixels
                        picture.info["transparency"] *= 17
                    expected = np.asarray(picture.convert("RGBA"))
            else:
                channels, plane = len(frame.format.components), frame.planes[0]
                stored = np.frombuffer(plane, array.dtype.newbyteorder(">")).reshape(frame.height, -1)[
                    :, : frame.width * channels
                ]
                stored = stored.reshape(frame.height, frame.width, channels)
                expected = np.full(array.shape, image.format.full_scale)
                expected[..., :3] = stored[..., :3] if channels > 2 else stored[..., :1]
                expected[..., 3] = stored[..., -1] if channels % 2 == 0 else image.format.full_scale
        np.testing.assert_array_equal(array, expected, path.name)


def test_photographs_match_pillow():
    for path in [*corpus("exif").glob("*.jpg"), *corpus("photos").glob("*g")]:
        with Pillow.open(path) as picture:
            assert distance(read_image(path)[0], np.asarray(ImageOps.exif_transpose(picture).convert("RGBA"))) <= 2, (
                path
            )


def test_exr_matches_mitsuba():
    mitsuba = pytest.importorskip("mitsuba")
    paths = sorted(corpus("exr").glob("*.exr"))
    assert len(paths) == 14
    for path in paths:
        array, _ = read_image(path)
        header = path.read_bytes()
        data, shown = (
            np.frombuffer(header, "<i4", 4, re.search(name + b"Window\0box2i\0....", header).end())
            for name in (b"data", b"display")
        )
        stored = np.atleast_3d(np.array(mitsuba.Bitmap(str(path))))
        rows, columns = (np.arange(shown[axis], shown[axis + 2] + 1) - data[axis] for axis in (1, 0))
        inside = np.outer((rows >= 0) & (rows < stored.shape[0]), (columns >= 0) & (columns < stored.shape[1]))
        expected = np.where(inside[..., None], stored.take(rows, 0, mode="clip").take(columns, 1, mode="clip"), 0)
        np.testing.assert_array_equal(np.atleast_3d(array)[..., : stored.shape[2]], expected, path.name)
