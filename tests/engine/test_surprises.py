"""A pipeline that gives less, or something other, than it seems to ask for says so."""

import os

import numpy as np
import pytest

from crossframe.media import Pattern, read_image, write_image
from support import cli, write

PIPELINE = """
    x-level: &level 0.2
    size: 4x4
    nodes:
      clip: {type: read, path: in/long_%02d.png}
      fill: {type: solid, color: *level}
      out: {type: write, input: clip, path: out/f_%02d.png}
"""
BOTH = "--set", "nodes.mix={type: composite, inputs: [clip, logo]}", "--set", "out.input=mix"
LOGO = "--set", "nodes.logo={type: read, path: in/short_%02d.png}"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Renders a sequence of six frames. Beside it is one of three."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    for name, count in (("long", 6), ("short", 3)):
        for number in range(count):
            write_image(tmp_path / "in" / f"{name}_{number:02}.png", np.full((2, 2), number, np.uint8))
    file = write(tmp_path / "p.yaml", PIPELINE)
    return lambda *flags: cli("render", file, *flags)


@pytest.mark.parametrize(
    ("flags", "count", "warning"),
    [
        (["--set", "frames=18"], 6, "node 'clip': it ends the run after 6 frames, although `frames` is 18"),
        (["--set", "frames=18", "--resume", "--part-frames", 2], 6, "although `frames` is 18"),
        (["--frames", "4:18"], 2, "the range 4:18 is cut short: the pipeline has 6 frames"),
        (["--frames", ":5", "--set", "frames=4"], 4, "the pipeline has 4 frames"),
        ([*LOGO, *BOTH], 3, "node 'logo': it ends the run after 3 frames, although 'clip' has 6"),
        ([*LOGO, *BOTH, "--set", "frames=3"], 3, None),
        ([*LOGO, *BOTH, "--set", "logo.loop=true"], 6, None),
        (["--set", "frames=18", "--frames", "0:6"], 6, None),
        (["--set", "frames=18", "--set", "clip.loop=true"], 18, None),
        (["--set", "x-level=1"], 6, "setting x-level changes nothing"),
        (["--set", "x-look.gain=1"], 6, "setting x-look.gain changes nothing"),
        (["--set", "fill.color=red"], 6, "setting fill.color changes nothing: no output reads 'fill'"),
        (["--set", "size=8x8"], 6, "setting size changes nothing"),
        (["--set", "format=rgba16"], 6, "setting format changes nothing"),
        (["--set", "tests.a.node=clip"], 6, "does not run the tests"),
        (["--set", "size=8x8", "--set", "fill.color=red", "--set", "out.input=fill"], 1, None),
        (["--set", "fill.color={expr: time, easing: step}", "--set", "out.input=fill"], 1, "only to `keyframes`"),
    ],
)
def test_what_has_less_effect_than_it_seems_to_gets_one_warning(run, flags, count, warning):
    result = run(*flags)
    assert len(os.listdir("out")) == count
    assert result.stderr.count("warning:") == bool(warning)
    assert (warning or "") in result.stderr


def test_a_stream_that_ends_before_the_frames_asked_for_gets_a_warning(run, tmp_path):
    code = """
        import crossframe
        class Two(crossframe.Node[crossframe.Params]):
            inputs, side, source = (0, 0), "host", crossframe.Source(stream=True)
            def process(self, frame, inputs, outputs):
                if frame.index == 2:
                    raise crossframe.EndOfStream
                outputs[0][...] = 255
    """
    write(tmp_path / "two.py", code)
    flags = "--set", "nodes.two.type=two.py:Two", "--set", "out.input=two"
    assert "after 2 frames, short of the 5 expected" in run(*flags, "--set", "frames=5").stderr
    assert "warning" not in run(*flags).stderr


@pytest.mark.parametrize("key", ["clip.path", "out.path", "--trace"])
@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("ftp://host.invalid/a_%d.png", "ftp:// starts a URL"),
        ("s3://bucket/a_%d.png", "s3:// starts a URL"),
        ("C:/shots/a_%d.png", "C: is part of a Windows path"),
        ("shots\\a_%d.png", "part of a Windows path"),
        ("~no-such-user/a_%d.png", "is no home folder"),
        ("$HOME/a_%d.png", "$HOME is not expanded"),
        ("é" * 126 + ".png", "has 256 bytes, and the limit is 255"),
        ("a" * 256 + "/a_%d.png", "has 256 bytes"),
        ("a/" * 2100 + "a_%d.png", "longer than 4095 bytes"),
    ],
    ids=lambda value: value[:12],
)
def test_a_path_that_names_no_local_file_is_refused_and_makes_nothing(run, key, path, cause):
    result = run(*((key, path) if key == "--trace" else ("--set", f"{key}={path}")))
    assert result.exit_code == 2 and cause in result.stderr
    assert sorted(os.listdir()) == ["in", "p.yaml"]


def test_a_name_that_outgrows_the_limit_with_its_number_is_refused(run):
    result = run("--set", f"out.path={'a' * 245}_%09d.npy")
    assert result.exit_code and "has 259 bytes" in result.stderr
    assert sorted(os.listdir()) == ["in", "p.yaml"]


def test_a_tilde_is_the_home_folder(run, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert run("--set", "out.path=~/a.png", "--frames", 0, "--trace=~/trace.json").exit_code == 0
    assert sorted(os.listdir("home")) == ["a.png", "trace.json"]


@pytest.mark.parametrize(
    "name", ["50%dark.png", "C#.png", "x%3dy.png", "take #2.png", "~draft.png", "notes:/a.png", "a" * 251 + ".png"]
)
def test_an_odd_name_is_written_and_read_as_it_is(run, name):
    os.mkdir("notes:")
    assert run("--set", f"out.path={name}", "--frames", 4).exit_code == 0
    assert run("--set", f"clip.path={name}").exit_code == 0
    assert read_image("out/f_00.png")[0].tolist() == [[4, 4], [4, 4]]


def test_a_doubtful_name_for_several_frames_is_a_sequence_and_says_so(run):
    assert "gives names such as C0.png" in run("--set", "out.path=out/C#.png", "--frames", ":2").stderr
    assert sorted(os.listdir("out")) == ["C0.png", "C1.png"]


def test_a_doubtful_name_for_one_frame_of_several_is_plain_and_says_so(run):
    assert "gets no number" in run("--set", "out.path=out/frame#.png", "--frames", 4).stderr
    assert "warning" not in run("--set", "out.path=out/C#.png", "--set", "frames=1").stderr
    assert sorted(os.listdir("out")) == ["C#.png", "frame#.png"]


@pytest.mark.parametrize(
    ("name", "seventh"),
    [
        ("f%d.png", "f7.png"),
        ("f_#.png", "f_7.png"),
        ("%d_left.png", "7_left.png"),
        ("f%03dL.png", "f007L.png"),
        ("%03d_50%dark.png", "007_50%dark.png"),
        ("###_in_C#.png", "007_in_C#.png"),
        ("50%dark_##.png", "50%dark_07.png"),
    ],
)
def test_where_the_number_goes(tmp_path, name, seventh):
    assert Pattern.parse(tmp_path / name).path(7).name == seventh
