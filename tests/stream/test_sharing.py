"""Frames reach receivers whole, in order, and by the memory that suits them."""

import os
import stat
import threading
import time
from fractions import Fraction

import numpy as np
import pytest

import crossframe
from crossframe import CrossframeWarning, FallbackWarning, MachineError, Receiver, UsageError, to_numpy
from crossframe.cuda import driver
from crossframe.stream import StreamError, StreamTimeout
from stream import producing
from stream.producing import pattern, produce
from support import open_fds, random_frame, run_python


def checked_indices(receiver, pause=0):
    indices = []
    for frame in receiver:
        time.sleep(pause)
        np.testing.assert_array_equal(to_numpy(frame.array), pattern(frame.index))
        indices.append(frame.index)
    return indices


def test_another_process_gets_every_frame_even_after_the_producer_has_left(path, device, spawn):
    producer = spawn(producing.__file__, path, device, 12)
    with Receiver(path, device=device, connect_timeout=60) as receiver:
        assert receiver.memory == ("host" if device == "cpu" else "cuda")
        assert (str(receiver.image), receiver.fps) == ("33x7 rgba8 srgb", Fraction(30000, 1001))
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        for index in range(12):
            if index == 8:
                assert (producer.communicate(timeout=30)[1], producer.returncode) == ("", 0)
            with receiver.receive(30) as frame:
                assert (frame.index, frame.time) == (index, Fraction(1001 * index, 30000))
                assert frame.meta == {"square": index**2}
                np.testing.assert_array_equal(to_numpy(frame.array), pattern(index))
        assert receiver.receive() is receiver.receive() is None
    assert not path.exists()


@pytest.mark.parametrize("format", crossframe.FORMATS)
def test_every_format_arrives_exactly(path, device, background, format):
    sent = random_frame(format, 33, 7)
    background(produce, path, device, 1, function=lambda: sent, settings={"format": format})
    with Receiver(path, device=device) as receiver:
        np.testing.assert_array_equal(to_numpy(receiver.receive().array), sent, strict=True)


def test_a_python_that_is_built_as_conda_s_is_shares_frames(path, device, background, monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    for name in ("F_ADD_SEALS", "F_GET_SEALS", "F_SEAL_SHRINK"):
        monkeypatch.delattr(f"fcntl.{name}", raising=False)
    background(produce, path, device, 3)
    with Receiver(path, device="cpu") as receiver:
        assert checked_indices(receiver) == [0, 1, 2]


def test_slow_receivers_each_get_all_and_cannot_change_anothers_frames(path, device, background):
    def scribble():
        with Receiver(path, device=device) as receiver:
            return [frame.array.fill(0) or frame.index for frame in receiver]

    producer, other = background(produce, path, device, 30, slots=2, receivers=2), background(scribble)
    with Receiver(path, device="cpu") as receiver:
        assert checked_indices(receiver, pause=0.003) == other.result(30) == list(range(30))
    assert producer.result() == 30


def test_dropping_never_waits_and_never_touches_a_held_frame(path, device, background):
    behind, caught_up = threading.Event(), threading.Event()

    def pausing(frame):
        if frame.index == 10:
            behind.set()
            caught_up.wait(30)
        return pattern(frame.index)

    producer = background(produce, path, device, 11, function=pausing, when_full="drop", slots=2, receivers=1)
    with Receiver(path, device=device) as receiver:
        held = [receiver.receive(), receiver.receive()]
        assert behind.wait(30)
        with pytest.raises(UsageError, match="all 2 frames of the ring are held"):
            receiver.receive()
        for index, frame in enumerate(held):
            with frame:
                np.testing.assert_array_equal(to_numpy(frame.array), pattern(index))
        with pytest.raises(StreamTimeout):
            receiver.receive(0.01)
        caught_up.set()
        assert (checked_indices(receiver), receiver.dropped) == ([10], 8)
    assert producer.result() == 11


def test_dropping_needs_no_receiver(path):
    assert produce(path, when_full="drop") == 12


def test_a_full_socket_loses_neither_frames_nor_the_end(path, background):
    def wordy(frame):
        frame.meta.update(text="x" * 50_000, huge="x" * 70_000, odd=object())
        return pattern(frame.index)

    with pytest.warns(CrossframeWarning, match="is not sent to receivers") as caught:
        background(produce, path, count=16, function=wordy, slots=16)
        with Receiver(path) as receiver:
            frames = [time.sleep(0.02) or (frame.index, list(frame.meta)) for frame in receiver]
    assert frames == [(index, ["text"]) for index in range(16)]
    assert len(caught) == 2


def test_frames_that_only_warm_up_are_not_published(path, background):
    background(produce, path, frames=range(5, 7), history=3)
    with Receiver(path) as receiver:
        assert checked_indices(receiver) == [5, 6]


def test_a_socket_may_lie_in_a_deep_new_folder(tmp_path, background):
    path = tmp_path / ("deep" * 40) / "frames.sock"
    background(produce, path, count=1)
    with Receiver(path) as receiver:
        assert checked_indices(receiver) == [0]


def test_use_after_release_or_close_is_an_error_and_a_kept_array_stays_readable(path, device, background):
    background(produce, path, device, 2)
    with Receiver(path, device=device) as receiver:
        first, second = receiver.receive(), receiver.receive()
        first.release()
        first.release()
        with pytest.raises(UsageError, match="released"):
            first.array.sum()
        kept = second.array[1:]
    np.testing.assert_array_equal(to_numpy(kept), pattern(1)[1:])
    with pytest.raises(UsageError, match="released"):
        second.array.sum()
    with pytest.raises(UsageError, match="this receiver is closed"):
        receiver.receive()


def test_a_failing_producer_is_not_taken_for_the_end(path, background):
    producer = background(produce, path, function=lambda frame: pattern(1 // (3 - frame.index)))
    with Receiver(path) as receiver, pytest.raises(StreamError, match="stopped before its last frame"):
        list(receiver)
    assert isinstance(producer.exception(), crossframe.NodeError)


def test_a_killed_producer_is_an_error_and_its_socket_is_reused(path, device, spawn, background):
    producer = spawn(producing.__file__, path, device, 1000)
    with Receiver(path, device=device, connect_timeout=60) as receiver:
        frame = receiver.receive()
        producer.kill()
        producer.wait()
        np.testing.assert_array_equal(to_numpy(frame.array), pattern(0))
        with pytest.raises(StreamError, match="went away"):
            checked_indices(receiver)
    assert path.exists()
    background(produce, path, count=2)
    with Receiver(path) as receiver:
        assert checked_indices(receiver) == [0, 1]


def test_a_killed_receiver_frees_the_producer(path, device, spawn, background):
    producer = background(produce, path, device, 20, timeout=90)
    code = "import crossframe, os, sys; r = crossframe.Receiver(sys.argv[1]); r.receive(); os.kill(os.getpid(), 9)"
    assert spawn("-c", code, path).wait(60) == -9
    assert producer.result(30) == 20


def test_a_stalled_or_missing_receiver_times_out(path, background):
    with pytest.raises(StreamTimeout, match=r"node 'shared': waited 0\.05 s for 1 receiver"):
        produce(path, timeout=0.05)
    producer = background(produce, path, timeout=1)
    with Receiver(path), pytest.raises(StreamTimeout, match="to release a frame"):
        producer.result(30)


def test_nothing_leaks(path, device, background):
    def cycle(memory):
        producer = background(produce, path, device, 6)
        with Receiver(path, device=memory) as receiver:
            assert receiver.receive().index == 0
        producer.result(30)
        return open_fds()

    before = [cycle(device), cycle("cpu")][-1]
    assert [cycle(memory) for memory in (device, "cpu") * 2] == [before] * 4


@pytest.mark.parametrize("device", ["cpu"], indirect=True)
def test_dmabufs_are_refused_without_a_gpu(path, device):
    with pytest.raises(MachineError, match="dma-bufs cannot be exported here"):
        produce(path, device, handle="dmabuf")


def test_dmabufs_are_refused_unless_the_producer_offers_them(path, background):
    background(produce, path, count=1)
    with pytest.raises(MachineError, match="Set `handle: dmabuf`"):
        Receiver(path, dmabuf=True)
    with Receiver(path) as receiver:
        assert checked_indices(receiver) == [0]


@pytest.mark.gpu
@pytest.mark.parametrize("receiving", [0, "cpu"])
def test_dmabufs_come_one_for_each_slot(path, background, receiving):
    with crossframe.Machine() as machine:
        if reason := machine.cuda.capabilities["dma-buf"]:
            pytest.skip(reason)
    background(produce, path, 0, 5, handle="dmabuf", slots=3)
    with Receiver(path, device=receiving, dmabuf=True) as receiver:
        assert ["dmabuf" in os.readlink(f"/proc/self/fd/{fd}") for fd in receiver.dmabufs] == [True] * 3
        if receiving == "cpu":
            with pytest.raises(MachineError, match="only a dma-buf"):
                receiver.receive().array.sum()
        else:
            assert checked_indices(receiver) == list(range(5))


@pytest.mark.gpu
@pytest.mark.parametrize("function", ["cuMemImportFromShareableHandle", "cuMemExportToShareableHandle"])
def test_host_memory_is_the_fallback(path, background, monkeypatch, function):
    producer = background(produce, path, 0)
    crossframe.stream.describe_stream(path)
    monkeypatch.setattr(driver(), function, lambda *_: (driver().CUresult.CUDA_ERROR_NOT_SUPPORTED,))
    with pytest.warns(FallbackWarning, match=function):
        receiver = Receiver(path)
    with receiver:
        assert (receiver.memory, checked_indices(receiver)) == ("host", list(range(12)))
    assert producer.result() == 12


@pytest.mark.gpu
def test_a_receiver_that_sees_no_gpu_gets_host_memory(path, background):
    producer = background(produce, path, 0, 3, timeout=90)
    code = f"""
        import crossframe
        with crossframe.Receiver({str(path)!r}) as receiver:
            print(receiver.memory, [frame.array[0, 0, 0].item() for frame in receiver])
    """
    result = run_python(code, env={"CUDA_VISIBLE_DEVICES": ""})
    assert (result.stdout, result.stderr, producer.result()) == ("host [0, 1, 2]\n", "", 3)


@pytest.mark.gpu
def test_a_release_waits_for_the_receivers_own_slow_stream(path, spawn):
    import cupy

    slow_copy = cupy.RawKernel(
        """extern "C" __global__ void copy(const unsigned char* from, unsigned char* to) {
            for (long long start = clock64(); clock64() - start < 40000000;);
            to[threadIdx.x] = from[threadIdx.x];
        }""",
        "copy",
    )
    copies, stream = cupy.empty((8, 7, 33, 4), np.uint8), cupy.cuda.Stream(non_blocking=True)
    spawn(producing.__file__, path, 0, 8)
    with Receiver(path, connect_timeout=60) as receiver:
        for frame in receiver:
            slow_copy((1,), (7 * 33 * 4,), (frame.array, copies[frame.index]), stream=stream)
    np.testing.assert_array_equal(copies.get(), [pattern(index) for index in range(8)])
