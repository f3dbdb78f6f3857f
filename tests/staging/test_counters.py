"""Counters order copies against a producer outside CUDA, and never leave anyone waiting."""

import mmap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from crossframe import UsageError, to_numpy
from support import run_python


def pair(staging):
    return staging.allocate((4, 8)), staging.wrap(staging.xp.zeros((4, 8), np.uint8))


@pytest.mark.parametrize("start", [0, 2**32 - 1])
def test_a_copy_reads_the_buffer_only_after_the_signal(staging, start):
    (host, gpu), filled, taken = pair(staging), staging.counter(), staging.counter()
    filled.signal(start)
    taken.signal(start)
    staging.copy(host, gpu, after=(filled, start + 1), then=(taken, start + 1))
    assert not taken.wait(start + 1, timeout=0.05)
    assert not staging.wait(host, timeout=0)
    host.array[...] = 7
    filled.signal(start + 1)
    assert taken.wait(start + 1, timeout=10)
    assert taken.value == (start + 1) % 2**32
    assert (to_numpy(gpu.array) == 7).all()


def test_a_producer_that_only_touches_memory_reuses_one_buffer(staging):
    words = np.ndarray(2, np.uint32, mmap.mmap(-1, 8))
    filled, taken = staging.counter(words), staging.counter(words, 4)
    host, frames = staging.allocate((4, 8)), staging.xp.zeros((40, 4, 8), np.uint8)
    for index, gpu in enumerate([staging.wrap(frame) for frame in frames]):
        staging.copy(host, gpu, after=(filled, index + 1), then=(taken, index + 1))
    for index in range(40):
        host.array[...] = index
        words[0] = index + 1
        assert taken.wait(index + 1, timeout=10)
    assert words.tolist() == [40, 40]
    assert [np.unique(frame).tolist() for frame in to_numpy(frames)] == [[index] for index in range(40)]


def test_a_counter_may_follow_its_frame_in_one_page(staging):
    memory = np.frombuffer(mmap.mmap(-1, 36), np.uint8)
    host, done = staging.bind(memory[:32]), staging.counter(memory, 32)
    staging.copy(staging.wrap(staging.xp.ones(32, np.uint8)), host, then=(done, 0x01010101))
    assert done.wait(0x01010101, timeout=10)
    assert memory.tolist() == [1] * 36


def test_close_releases_copies_and_threads_that_wait(staging):
    (host, gpu), filled, played = pair(staging), staging.counter(), staging.counter()
    for value in (1, 5, 3):
        staging.copy(host, gpu, after=(filled, value))
    staging.copy(gpu, host, then=(played, 1))
    with pytest.raises(UsageError, match="still waiting for a counter"):
        staging.unbind(host)
    with ThreadPoolExecutor() as pool:
        waiters = [pool.submit(played.wait, 1), pool.submit(staging.wait, host)]
        staging.close()
        for waiter in waiters:
            with pytest.raises(UsageError, match="closed"):
                waiter.result(10)


def test_a_program_that_never_closes_ends_in_silence(device):
    result = run_python(f"""
        import crossframe
        staging = crossframe.Staging({device!r})
        staging.copy(staging.allocate(8), staging.wrap(staging.xp.empty(8, "uint8")), after=(staging.counter(), 1))
    """)
    assert (result.returncode, result.stderr) == (0, "")
