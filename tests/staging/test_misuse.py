"""Bad input gets a typed error, and nothing leaks."""

import mmap
import threading

import numpy as np
import pytest

from crossframe import MachineError, Staging, UsageError
from support import open_fds


def pages(*shape):
    return np.ndarray(shape, np.uint8, mmap.mmap(-1, 8192))


MISTAKES = {
    "starts 1 bytes past a multiple of": lambda s, host, gpu: s.bind(pages(64)[1:]),
    "counter is misaligned": lambda s, host, gpu: s.counter(pages(64), 2),
    "does not fit": lambda s, host, gpu: s.counter(pages(64), 64),
    "read-only": lambda s, host, gpu: s.bind(b"bytes"),
    "no host memory": lambda s, host, gpu: s.bind([1, 2]),
    "not made of lines": lambda s, host, gpu: s.bind(pages(4, 8).T),
    "Each line must": lambda s, host, gpu: s.wrap(gpu.array[::-1]),
    "cannot have the shape": lambda s, host, gpu: s.allocate((0, 8)),
    "bad shape or dtype": lambda s, host, gpu: s.allocate((4, 8), "rgba8"),
    "7 is no stride": lambda s, host, gpu: s.allocate((4, 8), stride=7),
    "expected an array": lambda s, host, gpu: s.wrap(3),
    "4 lines of 8 bytes, but the GPU's has 8 of 4": lambda s, host, gpu: s.copy(host, s.wrap(gpu.array.reshape(8, 4))),
    "expected a GpuBuffer, got HostBuffer": lambda s, host, gpu: s.copy(host, host),
    "expected a HostBuffer, got ndarray": lambda s, host, gpu: s.copy(gpu, host.array),
    r"range\(2, 5\) is no band": lambda s, host, gpu: s.copy(host, gpu, lines=range(2, 5)),
    r"\(0, 2\) is no band": lambda s, host, gpu: s.copy(host, gpu, lines=(0, 2)),
    "no signal": lambda s, host, gpu: s.copy(host, gpu, after=s.counter()),
    "whole number": lambda s, host, gpu: s.copy(host, gpu, then=(s.counter(), 1.5)),
    "unbound": lambda s, host, gpu: (s.unbind(host), s.copy(host, gpu)),
    "this staging is closed": lambda s, host, gpu: (s.close(), s.copy(host, gpu)),
    "counter's staging is closed": lambda s, host, gpu: (s.counter(), s.close())[0].signal(1),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named(staging, message):
    host, gpu = staging.allocate((4, 8)), staging.wrap(staging.xp.zeros((4, 8), np.uint8))
    with pytest.raises(UsageError, match=message):
        MISTAKES[message](staging, host, gpu)


def test_another_stagings_buffer_is_refused(staging, device):
    with Staging(device) as other, pytest.raises(UsageError, match="another staging"):
        staging.wait(other.allocate(8))


def test_devices_are_checked():
    with pytest.raises(UsageError, match="no device"):
        Staging("gpu")
    with pytest.raises(MachineError):
        Staging(99)
    with Staging("cpu") as staging, pytest.raises(MachineError, match="needs a GPU"):
        staging.wrap_pointer(4096, 8)


def test_closing_gives_back_memory_threads_and_fds(device):
    def cycle():
        with mmap.mmap(-1, 8192) as memory, Staging(device) as staging:
            host, counter = staging.bind(memory), staging.counter(memory, 8)
            staging.copy(host, staging.wrap(staging.xp.empty(8192, np.uint8)), after=(counter, 1))

    cycle()
    before = open_fds(), threading.active_count()
    for _ in range(20):
        cycle()
    assert (open_fds(), threading.active_count()) == before
