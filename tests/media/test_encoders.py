"""What the encoders are told, and what is said when NVENC fails. No test here runs NVENC itself."""

import contextlib
import dataclasses
import types

import av
import numpy as np
import pytest

import crossframe
from crossframe import media
from crossframe.media import Encoding, EncodingError
from crossframe.media.convert import Layout
from crossframe.media.video_out.video_codecs import nvenc_options
from crossframe_nodes.io import _video_encoding
from media.clips import decode, make, noise, write, yuv
from support import random_frame, run_python


@pytest.mark.parametrize(
    ("own", "has_quality"),
    [
        ({}, True),
        ({"preset": "p7", "maxrate": "8M"}, True),
        ({"rc": "vbr", "b": 0}, True),
        ({"b": "5M"}, False),
        ({"qp": 0}, False),
        ({"rc": "cbr", "b": "5M"}, False),
        ({"cbr": True}, False),
        ({"rc": "constqp"}, False),
        ({"tune": "lossless"}, False),
    ],
)
def test_nvenc_gets_no_setting_that_overrides_the_users(own, has_quality):
    """In FFmpeg's nvenc.c any `cq` zeroes the bit rate, and any `rc` keeps `qp` and `cbr` from choosing the mode."""
    options = nvenc_options("hevc", 1, None, own)
    assert (options.get("cq"), options.get("rc")) == ("21" if has_quality else None, own.get("rc"))
    known = av.CodecContext.create("hevc_nvenc", "w").supported_options
    assert options.keys() >= own.keys() and options.keys() <= {each.name for each in (*known.private, *known.generic)}


@pytest.fixture
def grain(tmp_path):
    return make(tmp_path / "in.mkv", [noise("yuv420p", (64, 64), seed) for seed in range(6)], "ffv1")


@pytest.mark.parametrize(
    ("name", "keys", "options"),
    [
        ("a.mp4", {"quality": 15}, {"x264-params": "crf=40"}),
        ("a.mp4", {"quality": 20, "codec": "hevc"}, {"x265-params": "crf=40"}),
        ("a.mp4", {"quality": 6, "codec": "av1"}, {"svtav1-params": "crf=60"}),
        ("a.webm", {}, {"b": 0, "lossless": False}),
    ],
)
def test_options_and_quality_mean_the_same(tmp_path, grain, name, keys, options):
    by_quality = decode(write(grain, tmp_path / name, hardware=False, **keys))
    by_options = decode(write(grain, tmp_path / name, **{**keys, "quality": None}, options=options))
    np.testing.assert_array_equal(*([frame.to_ndarray() for frame in each] for each in (by_quality, by_options)))


def test_hevc_that_is_one_block_wide_is_the_same_each_time(tmp_path):
    source, files = make(tmp_path / "in.mkv", [noise("yuv420p", (64, 128), seed) for seed in range(6)], "ffv1"), set()
    for seed in range(6):
        random = np.random.default_rng(seed)
        [random.bytes(size) for size in random.integers(100, 90_000, 50)]  # what x265 finds in fresh memory
        files.add(write(source, tmp_path / "a.mp4", codec="hevc", hardware=False).read_bytes())
    assert len(files) == 1


def test_narrow_hevc_leaves_the_heap_whole(tmp_path):
    """glibc's checking allocator ends a process that has written past a block. No graphics driver is loaded."""
    for width in 16, 34, 48, 50:
        np.save(tmp_path / f"{width}.npy", random_frame("rgba8", width, 48) | np.uint8([0, 0, 0, 255]))
    code = """
        import crossframe
        for width in 16, 34, 48, 50:
            nodes = {"a": {"type": "read", "path": f"{width}.npy"}}
            nodes["b"] = {"type": "write", "input": "a", "path": f"{width}.mp4", "codec": "hevc", "hardware": False}
            with crossframe.open_pipeline({"frames": 8, "nodes": nodes}, device="cpu") as pipeline:
                pipeline.render()
        assert "libEGL" not in open("/proc/self/maps").read()
    """
    result = run_python(code, cwd=tmp_path, env={"LD_PRELOAD": "libc_malloc_debug.so.0", "MALLOC_CHECK_": "3"})
    assert result.returncode == 0, result.stderr
    assert [len(decode(path)) for path in tmp_path.glob("*.mp4")] == [8] * 4


def test_a_quality_that_options_override_is_a_warning(tmp_path, grain):
    with pytest.warns(crossframe.CrossframeWarning, match="`quality` has no effect"):
        write(grain, tmp_path / "a.mp4", quality=90, options={"b": "100k"})


@pytest.mark.parametrize(("asked", "stored"), [("p010le", "yuv420p10le"), ("nv12", "yuv420p")])
def test_nvencs_pixel_formats_are_names_for_what_the_file_stores(tmp_path, grain, asked, stored):
    assert decode(write(grain, tmp_path / "a.mp4", codec="hevc", pixel_format=asked))[0].format.name == stored
    on_cpu = media.choose_encoding(".mp4", crossframe.Image(64, 64))
    assert dataclasses.replace(on_cpu, layout=Layout.of(asked)).pixel_format == stored


OLD_DRIVER = "Driver does not support the required nvenc API version. Required: 13.0 Found: 12.2"


@pytest.mark.parametrize(
    ("log", "hardware", "said"),
    [
        (OLD_DRIVER, "auto", "driver 570 or newer. Update the driver"),
        ("Cannot load libnvidia-encode.so.1", True, "driver 570 .*NVIDIA_DRIVER_CAPABILITIES"),
        ("OpenEncodeSessionEx failed: out of memory (10): (no details)", True, "no session to spare"),
        ("OpenEncodeSessionEx failed: unsupported device (2): (no details)", True, "this card has none"),
        ("OpenEncodeSessionEx failed: unsupported device (2): (no details)", "auto", None),
    ],
)
@pytest.mark.filterwarnings("error")
def test_nvencs_failure_is_explained_and_the_cpu_encodes(tmp_path, monkeypatch, log, hardware, said):
    class Refusing:
        flags = 0

        def open(self):
            av.logging.log(av.logging.ERROR, "h264_nvenc", log)
            raise av.FFmpegError(38, "Function not implemented")

    def encoder(self, *arguments, real=Encoding._encoder):
        return Refusing() if self.encoder == "h264_nvenc" else real(self, *arguments)

    def with_a_card(encoding, params, cuda, real=_video_encoding._with_hardware):
        card = types.SimpleNamespace(name="GeForce RTX 3060", ordinal=0, current=contextlib.nullcontext)
        return real(encoding, params, card)

    monkeypatch.setattr(Encoding, "_encoder", encoder)
    monkeypatch.setattr(_video_encoding, "_with_hardware", with_a_card)
    source = make(tmp_path / "a.mp4", [yuv((100, 128, 128))] * 2)
    with pytest.warns(crossframe.FallbackWarning, match=said) if said else contextlib.nullcontext():
        assert len(decode(write(source, tmp_path / "b.mp4", hardware=hardware))) == 2


def test_fields_are_left_to_the_cpu():
    encoding = media.choose_encoding(".mp4", crossframe.Image(64, 64, tags={"field_order": "tt"}))
    with pytest.raises(EncodingError, match="interlaced"):
        encoding.on_nvenc(0, None, {})
