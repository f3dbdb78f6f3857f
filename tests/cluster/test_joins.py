"""Each kind of output, joined from parts. `--resume` makes the parts in this process, as a worker would."""

import dataclasses
import itertools
import json
from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crossframe
from crossframe.cluster.job import divide
from crossframe.media.video_out.segments import decoding_stamps
from crossframe.node.registry import registry
from crossframe_nodes.io import _video_encoding
from support import cli

UNEVEN = list(itertools.accumulate([0, *[33, 50, 17, 100, 34] * 5]))[:24]


def both(project, name, *flags, length=11, **keys):
    """Parts of 11 leave a last one of 2 frames, which is too short for an encoder to reorder."""
    project.nodes = {name: project.nodes[name] for name in ("clip", "turn", "note")}
    project.nodes["out"] = {"type": "write", "input": "note", "path": f"out/{name}", "hardware": False, **keys}
    project.save()
    for more in ((), ("--resume", "--part-frames", length)):
        result = cli("render", project.file, *flags, *more)
        assert result.exit_code == 0, result.output
        yield project.take()[name]


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("a.mp4", {"options": {"qp": 0}}),
        ("a.mp4", {"codec": "hevc", "options": {"x265-params": "lossless=1", "preset": "ultrafast"}}),
        ("a.webm", {"alpha": True, "options": {"lossless": 1}}),
        ("a.mov", {}),
        ("a.mkv", {"pixel_format": "gbrp16le"}),
        ("a.y4m", {}),
    ],
)
def test_lossless_and_intra_video_is_the_same(project, name, keys):
    (project.folder / "turn.glsl").write_text(
        "void mainImage(out vec4 o, vec2 p) { o = texelFetch(iChannel0, ivec2(p), 0).rgbr; }"
    )
    single, joined = both(project, name, **keys)
    assert joined == single
    if "alpha" in keys:
        assert len(set(joined["pixels"][-1][3::4])) > 10


@pytest.mark.parametrize(
    ("name", "codec", "stamps"),
    [
        ("a.mp4", "h264", UNEVEN),
        ("a.mkv", "h264", None),
        ("a.mov", "hevc", UNEVEN),
        ("a.mp4", "av1", None),
        ("a.webm", "vp9", UNEVEN),
    ],
)
def test_lossy_video_keeps_its_order_times_and_sound(project, name, codec, stamps):
    project.make_clip(stamps)
    single, joined = both(project, name, "--frames", "1:24", codec=codec, quality=90)
    assert {**joined, "pixels": None} == {**single, "pixels": None}
    if stamps:
        assert [time * 1000 for time in joined["times"]] == [stamp - stamps[1] for stamp in stamps[1:]]
    ours, theirs = (np.array([list(frame) for frame in each["pixels"]]) for each in (joined, single))
    nearest = [np.abs(theirs - frame).mean(1).argmin() for frame in ours]
    assert nearest == list(range(23))


def test_a_joined_video_can_be_entered_at_each_part(project):
    project.nodes = {"clip": project.nodes["clip"], "out": {"type": "write", "input": "clip", "path": "out/a.mp4"}}
    project.save()
    cli("render", project.file, "--resume", "--part-frames", 11)
    with av.open(str(project.out / "a.mp4")) as container:
        shown = sorted((packet.pts, packet.is_keyframe) for packet in container.demux(video=0) if packet.size)
    assert {0, 11, 22} <= {index for index, (_, is_key) in enumerate(shown) if is_key}


def test_parts_from_unlike_encoders_are_not_joined(project):
    project.trouble("raise", at=23)
    project.arm()
    cli("render", project.file, "--resume", "--part-frames", 12)
    (project.folder / "armed").unlink()
    [segment] = project.out.glob(".*/*/0-12/*/video.mkv")
    segment.write_bytes(segment.read_bytes().replace(b'"ffv1"', b'"ffv9"', 1))
    result = cli("render", project.file, "--resume")
    assert result.exit_code == 1 and "not all encoded alike (by ffv9 and ffv1)" in result.stderr
    assert not project.visible()


@pytest.fixture
def cards(project, monkeypatch):
    """Whether each opening of the pipeline, in turn, gets another encoder. x264 without CABAC stands in for NVENC."""
    gets_other = []

    def with_hardware(encoding, params, cuda):
        other = params.hardware and gets_other and gets_other.pop(0)
        return dataclasses.replace(encoding, options={"coder": "cavlc"}) if other else encoding

    monkeypatch.setattr(_video_encoding, "_with_hardware", with_hardware)
    project.nodes = {name: project.nodes[name] for name in ("clip", "turn", "note")}
    project.nodes["out"] = {"type": "write", "input": "note", "path": "out/a.mp4", "options": {"qp": 0}}
    project.save()
    return gets_other


@pytest.mark.parametrize("turns", [[True, True, False], [False, True], [True, True, True, False]])
def test_workers_with_unlike_encoders_start_again_on_the_cpu(project, cards, turns):
    """The survey comes first, then two parts, then the join."""
    assert cli("render", project.file, "--resume", "--part-frames", 12).exit_code == 0
    right = project.take()
    cards += turns
    result = cli("render", project.file, "--resume", "--part-frames", 12)
    assert result.exit_code == 0 and project.take() == right
    assert "starting again with out.hardware=false, because one worker encodes with libx264" in result.stderr


def test_resumed_parts_of_another_encoder_are_made_again(project, cards):
    project.trouble("raise", at=23)
    project.arm()
    cards += [True] * 3
    assert cli("render", project.file, "--resume", "--part-frames", 12).exit_code == 1
    (project.folder / "armed").unlink()
    project.rendered()
    result = cli("render", project.file, "--resume")
    assert result.exit_code == 0 and "because this has changed: how 'out' encodes" in result.stderr
    assert project.rendered() == list(range(24)) and len(project.take()["a.mp4"]["times"]) == 24


def test_a_joined_video_takes_the_sound_of_an_unused_read(project):
    grey = {"type": "solid", "color": "grey", "size": "64x48"}
    out = {"type": "write", "input": "grey", "path": "out/a.mp4", "audio_from": "clip"}
    project.nodes = {"clip": project.nodes["clip"], "grey": grey, "out": out}
    project.save(frames=30)
    sounds = []
    for flags in ((), ("--resume", "--part-frames", 11)):
        assert cli("render", project.file, *flags).exit_code == 0
        sounds.append(project.take()["a.mp4"]["sound"])
    assert sounds[0] == sounds[1] and len(sounds[0]) == 38  # the clip's 0.8 s, in AAC's frames of 1024 samples


def test_a_node_pack_joins_its_own_files(project, monkeypatch):
    class TallyParams(crossframe.Params):
        path: crossframe.AnyPath

    class Tally(crossframe.Node[TallyParams], type="tally"):
        def describe(self, ctx):
            ctx.will_write(self.params.path)

        def setup(self, ctx):
            self.ctx, self.seen = ctx, []

        def process(self, frame, inputs, outputs):
            self.seen.append(frame.index)

        def finish(self):
            self.ctx.output_file(self.params.path).write_text(json.dumps([self.ctx.is_part, self.seen]))

        def join(self, path, parts):
            found = [[list(part.frames), *json.loads(Path(part.path).read_text())] for part in parts]
            self.ctx.output_file(path).write_text(json.dumps(found))

    monkeypatch.setitem(registry().types, "tally", Tally)
    project.nodes = {"clip": project.nodes["clip"], "out": {"type": "tally", "input": "clip", "path": "out/a.json"}}
    project.save(frames=3)
    assert cli("render", project.file, "--resume", "--part-frames", 2).exit_code == 0
    assert json.loads(project.take()["a.json"]) == [[[0, 1], True, [0, 1]], [[2], True, [2]]]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 10**6), min_size=1, max_size=30, unique=True))
def test_decoding_stamps_rise_and_come_in_time(shown):
    decoded = decoding_stamps(shown)
    assert all(earlier < later for earlier, later in itertools.pairwise(decoded))
    assert all(stamp <= due for stamp, due in zip(decoded, shown, strict=True))


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.integers(0, 20_000), min_size=2, max_size=8, unique=True).map(sorted),
    st.integers(0, 1),
    st.integers(1, 100),
    st.integers(0, 300),
    st.none() | st.integers(1, 5000),
)
def test_parts_hold_each_missing_frame_once(edges, first_done, workers, history, length):
    frames, done = range(edges[0], edges[-1]), list(map(range, edges, edges[1:]))[first_done::2]
    parts = divide(frames, done, workers, history, length)
    assert sorted(itertools.chain(*done, *parts)) == list(frames)
    assert all(0 < len(part) <= (length or 6000) for part in parts)


def test_every_worker_gets_the_same_share():
    assert list(map(len, divide(range(60), [], 2, 0))) == [10] * 6
    assert list(map(len, divide(range(3), [], 8, 0))) == [1, 1, 1]
    assert list(map(len, divide(range(8000), [], 4, 0))) == [500] * 16
    assert list(map(len, divide(range(8000), [], 4, 200))) == [1000] * 8
