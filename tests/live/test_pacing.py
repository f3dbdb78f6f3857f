"""Time in a live run: the wall clock, dropped frames, and stamps that jump."""

import json
import re
import socket
import time
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crossframe
from crossframe.media.live.feed import Feed
from crossframe.media.live.following import Following
from crossframe.media.live.probe import rate_of
from crossframe.media.live.sound import LiveSound
from crossframe.media.live.stamps import Stamps
from live.peers import FPS, Played, Render, UdpSource, free_port, make_clip
from support import cli, render, write

SLOW = "import time\ndef slow(image):\n    time.sleep(0.15)\n    return image"


def test_generated_pictures_and_files_keep_to_the_clock(tmp_path):
    nodes = {"a": {"type": "read", "path": make_clip(tmp_path / "a.mp4", 2)}}
    nodes["out"] = {"type": "write", "input": "a", "path": tmp_path / "out.mkv"}
    with crossframe.open_pipeline({"live": True, "nodes": nodes}) as pipeline:
        summary = pipeline.render()
    assert summary.seconds > 1.8
    assert summary.frames + summary.dropped == 2 * FPS
    assert Played(tmp_path / "out.mkv").numbers[:2] == [0, 1]


def test_frames_that_are_skipped_just_before_the_end_are_counted():
    def pause(image, frame):
        time.sleep(frame.index == 1)
        return image

    nodes = {"a": {"type": "solid", "size": "8x8"}, "fx": {"type": "python", "function": pause, "input": "a"}}
    nodes["out"] = {"type": "discard", "input": "fx"}
    with crossframe.open_pipeline({"live": True, "fps": 10, "frames": "0.7s", "nodes": nodes}) as pipeline:
        summary = pipeline.render()
    assert (summary.frames, summary.dropped) == (2, 5)


def test_frames_that_are_only_looked_at_are_not_paced_or_dropped():
    def slow(frame):
        time.sleep(0.01)
        return np.full((6, 8), frame.time * 1000, np.uint8)

    frames = render({"a": {"type": "python", "function": slow}}, "a", live=True, fps=1000, frames=5)
    assert [frame[0, 0, 0] for frame in frames] == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("leader", ["stream", "clock"])
def test_a_slow_effect_drops_frames_and_keeps_its_time_and_sound(tmp_path, clip, leader):
    write(tmp_path / "slow.py", SLOW)
    with UdpSource(clip) as source:
        nodes = {"cam": {"type": "read", "path": source.address if leader == "stream" else str(clip)}}
        nodes["fx"] = {"type": "python", "function": "slow.py:slow", "input": "cam"}
        nodes["keep"] = {"type": "write", "input": "fx", "path": "keep.mkv"}
        with Render(tmp_path, nodes, live=True, frames="5.5s", watch="fx") as run:
            result = run.end()
    played = Played(tmp_path / "keep.mkv")
    assert [line["index"] for line in run.lines] == list(range(result["frames"]))
    assert np.diff(played.numbers[1:]) == pytest.approx(np.diff([line["time"] * FPS for line in run.lines[1:]]))
    assert result["frames"] <= 5.5 / 0.15 + 3
    offered = (result["frames"] + result["dropped"]) / FPS
    assert 5.5 - run.lines[1]["time"] - 0.6 <= offered <= result["seconds"] + 0.6
    assert result["fps"] == pytest.approx(result["frames"] / result["seconds"], abs=0.01)
    assert 0.15 <= result["delay"] <= result["most_delay"]
    assert played.sound_errors().max() < 0.03
    assert re.search(r"live 0:\d\d, \d+ frames, .* dropped, delay \d+ ms", run.said)


def test_a_first_frame_that_takes_long_is_not_held(tmp_path, clip):
    def compiling(image, frame):
        time.sleep(1.5 * (frame.index == 0))
        return image

    with UdpSource(clip) as source:
        nodes = {"cam": {"type": "read", "path": source.address}}
        nodes["fx"] = {"type": "python", "function": compiling, "input": "cam"}
        nodes["keep"] = {"type": "write", "input": "fx", "path": tmp_path / "keep.mkv"}
        with crossframe.open_pipeline({"frames": "2.5s", "nodes": nodes}) as pipeline:
            pipeline.render()
    played = Played(tmp_path / "keep.mkv")
    assert played.numbers[1] - played.numbers[0] > FPS
    assert played.times[1] == pytest.approx(1 / FPS)
    assert played.sound_errors().max() < 0.03


def test_a_count_of_frames_counts_those_that_are_rendered(tmp_path):
    write(tmp_path / "slow.py", SLOW)
    nodes = {"a": {"type": "solid", "size": "8x8"}, "fx": {"type": "python", "function": "slow.py:slow", "input": "a"}}
    with Render(tmp_path, nodes, live=True, frames=6, watch="fx") as run:
        assert run.end()["frames"] == 6
    assert run.time > 0.4


def test_state_and_time_maps_work_beside_a_live_source(tmp_path, clip):
    class Count:
        count = -1

        def __call__(self, image, frame):
            self.count += 1
            frame.meta["count"] = self.count
            return image

    with UdpSource(clip) as source:
        nodes = {
            "cam": {"type": "read", "path": source.address},
            "logo": {"type": "solid", "size": "8x8", "color": "#00ff00"},
            "short": {"type": "retime", "input": "logo", "duration": 1.5},
            "over": {"type": "composite", "inputs": ["cam", "short"], "at": 0.5},
            "count": {"type": "python", "function": Count, "input": "over"},
        }
        with crossframe.open_pipeline({"frames": "2.5s", "nodes": nodes}) as pipeline:
            frames = list(pipeline.frames("count"))
    assert [frame.meta["count"] for frame in frames] == list(range(len(frames)))
    green = [bool((crossframe.to_numpy(frame.array)[..., :3] == (0, 255, 0)).all(-1).any()) for frame in frames]
    assert green == [0.5 <= frame.time < 2 for frame in frames]
    assert any(green)


def test_a_receiver_in_a_live_file_skips_what_it_is_too_slow_for(tmp_path):
    write(
        tmp_path / "fx.py", SLOW + "\ndef mark(image, frame):\n    frame.meta['sent'] = frame.index\n    return image"
    )
    producer = {
        "a": {"type": "solid", "size": "8x8"},
        "b": {"type": "python", "function": "../fx.py:mark", "input": "a"},
    }
    producer["out"] = {"type": "alias", "input": "b", "export": "../s.sock", "slots": 4}
    nodes = {
        "a": {"type": "receive", "path": "s.sock"},
        "fx": {"type": "python", "function": "fx.py:slow", "input": "a"},
    }
    (tmp_path / "producer").mkdir()
    with (
        Render(tmp_path / "producer", producer, fps=10, frames=900),
        Render(tmp_path, nodes, live=True, frames=12, watch="fx") as run,
    ):
        run.end()
    assert 15 <= run.lines[-1]["sent"] <= run.time * 10 + 1


def test_the_plan_states_the_bound(tmp_path):
    send = f"{{type: write, input: a, path: 'udp://127.0.0.1:{free_port(socket.SOCK_DGRAM)}'}}"
    text = cli(
        "plan", write(tmp_path / "p.yaml", f"live: true\nfps: 25\nnodes: {{a: {{type: solid}}, b: {send}}}")
    ).stdout
    assert "led by the wall clock" in text
    assert "the delay is at most 2 frames (80 ms)" in text
    assert "'b' holds at most 3 frames (120 ms)" in text


def test_a_render_that_is_not_live_reports_as_it_did(tmp_path):
    file = write(tmp_path / "p.yaml", "nodes: {a: {type: solid}, b: {type: discard, input: a}}")
    assert set(json.loads(cli("render", file, "--json").stdout)) == {"frames", "seconds", "device", "routes", "window"}


def placed(pairs, pace="as it comes"):
    stamps = Stamps(0.04)
    stamps.restart(pace)
    return [stamps.place(Fraction(stamp), came) for stamp, came in pairs]


STEADY = [(Fraction(index, 25), 100 + index / 25) for index in range(100)]


@pytest.mark.parametrize("jump", [-3600, -2, 5, 95_000])
def test_a_jump_in_the_stamps_takes_the_time_that_it_took(jump):
    times = [time for time, _ in placed([(stamp + jump * (stamp >= 2), came) for stamp, came in STEADY])]
    assert np.diff(times).astype(float) == pytest.approx(0.04, abs=0.002)


def test_a_burst_after_a_stall_keeps_its_stamps():
    result = placed([(stamp, max(came, 103) if stamp > 1 else came) for stamp, came in STEADY])
    assert [time - result[0][0] for time, _ in result] == [stamp for stamp, _ in STEADY]


def test_stamps_that_stood_still_catch_up_with_the_clock():
    time, due = placed([(stamp, came + 7 * (stamp > 1)) for stamp, came in STEADY])[-1]
    assert float(time) == pytest.approx(due, abs=0.01) == pytest.approx(110.96)


def test_segments_are_played_evenly():
    dues = [due for _, due in placed([(stamp, 100 + stamp // 2 * 2.1) for stamp, _ in STEADY], "buffered")]
    assert np.sort(np.diff(dues))[:-1] == pytest.approx(0.04, abs=0.001)


@pytest.mark.parametrize(("late", "jumps"), [(range(30, 40), []), (range(30, 100), [55]), (range(1, 100), [1])])
def test_sound_alone_jumps_only_when_the_leader_stays_late(late, jumps):
    feed, zeros = Feed(None, False, lambda: None), []
    feed.sound = LiveSound("mono", feed.stamps)
    for index, (at, came) in enumerate(STEADY):
        feed.show(at, came + 0.4 * (index in late))
        zeros.append(float(feed.sound.zero))
    assert zeros == pytest.approx([100 + 0.4 * any(index >= jump for jump in jumps) for index in range(100)])


def followed(arrivals, step=1):
    """The frames that a source at 30 a second shows under a leader's ticks. Each has its time of coming, in frames."""
    following, shown = Following(Fraction(1, 30)), []
    for tick in range(1, len(arrivals), step):
        newest = max(number for number, came in enumerate(arrivals) if came <= tick)
        shown.append(min(int(following.last_due(Fraction(tick, 30), Fraction(newest, 30)) * 30), newest))
    return shown


@pytest.mark.parametrize("late", [0.5, 1.5, 3, 6])
def test_a_source_that_follows_loses_no_frame_to_late_key_frames(late):
    shown = followed([max(number, number // 30 * 30 + late * (number > 29)) for number in range(900)])
    assert set(np.diff(shown)) == {0, 1}
    assert list(np.diff(shown)).count(0) == np.ceil(late)


@pytest.mark.parametrize(("stall", "seconds"), [(5, 10), (60, 0)])
def test_a_source_that_follows_catches_up_after_one_stall(stall, seconds):
    shown = followed([max(number, (30 + stall) * (number >= 30)) for number in range(900)])
    at = 30 + stall + 30 * seconds
    assert shown[at:] in (list(range(at + 1, 900)), list(range(at, 899)))


def test_a_source_that_follows_keeps_up_with_a_slow_run():
    assert followed(range(90), step=7) == list(range(1, 90, 7))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.tuples(st.integers(-5000, 5000) | st.just(40), st.integers(0, 3000) | st.just(40)), min_size=1),
    st.sampled_from(["as it comes", "real time", "buffered"]),
)
def test_time_never_goes_back_whatever_the_stamps_do(steps, pace):
    stamps, clocks = np.cumsum(steps, axis=0).T.tolist()
    pairs = [(Fraction(stamp, 1000), clock / 1000) for stamp, clock in zip(stamps, clocks, strict=True)]
    result = placed(pairs, pace)
    times = [each[0] for each in result if each]
    assert times == sorted(set(times))
    assert all(each[1] >= came for each, (_, came) in zip(result, pairs, strict=True) if each)


@pytest.mark.parametrize(
    ("true", "claimed", "wanted"),
    [
        (Fraction(30000, 1001), [Fraction(30000, 1001)], Fraction(30000, 1001)),
        (30, [None, 90_000, 1000], 30),
        (15, [25], 15),
        (25, [50, 25], 25),
        (Fraction(1, 2), [], Fraction(1, 2)),
    ],
)
def test_the_rate_is_the_one_that_the_stamps_bear_out(true, claimed, wanted):
    stamps = [Fraction(round(1000 * index / true), 1000) for index in range(12) if index != 5]
    assert rate_of(stamps, claimed) == wanted
