"""Staging beside bare copies of the driver's own pinned memory, on one stream and with no ordering."""

from __future__ import annotations

import numpy as np

import crossframe
from harness import Row, Unavailable, medians, seconds

FRAMES, SLOTS = 64, 4
SIZES = {"1080p": (1080, 1920, 4), "4K": (2160, 3840, 4)}


def compare(staging, size: str, *, upload: bool, bands: int = 1, ordered: bool = False) -> Row:
    import cupyx
    from cuda.bindings import driver

    xp, shape = staging.xp, SIZES[size]
    frame = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    stream, pinned = xp.cuda.Stream(non_blocking=True), [cupyx.empty_pinned(shape, np.uint8) for _ in range(SLOTS)]
    hosts = [staging.allocate(shape) for _ in range(SLOTS)]
    bare_arrays = [xp.zeros(shape, np.uint8) if upload else xp.asarray(frame) for _ in range(SLOTS)]
    gpus = [staging.wrap(array.copy()) for array in bare_arrays]
    for memory in (*pinned, *(host.array for host in hosts)):
        memory[...] = frame if upload else 0
    xp.cuda.Device().synchronize()
    parts = [range(shape[0] * band // bands, shape[0] * (band + 1) // bands) for band in range(bands)]
    pairs = list(zip(hosts, gpus, strict=True) if upload else zip(gpus, hosts, strict=True))
    ends = [(array.data.ptr, memory.ctypes.data) for array, memory in zip(bare_arrays, pinned, strict=True)]
    ready, done = staging.counter(), staging.counter()
    ready.signal(FRAMES)

    def ours() -> None:
        for index in range(FRAMES):
            signals = {"after": (ready, index), "then": (done, index)} if ordered else {}
            for part in parts:
                staging.copy(*pairs[index % SLOTS], lines=part, **signals)
            if ordered:
                staging.begin(gpus[index % SLOTS], stream=stream)
                staging.end(gpus[index % SLOTS], stream=stream)
        staging.wait()

    def bare() -> None:
        for index in range(FRAMES):
            pointer, address = ends[index % SLOTS]
            if upload:
                driver.cuMemcpyHtoDAsync(pointer, address, frame.nbytes, stream.ptr)
            else:
                driver.cuMemcpyDtoHAsync(address, pointer, frame.nbytes, stream.ptr)
        stream.synchronize()

    times = medians({"ours": lambda: seconds(ours), "bare": lambda: seconds(bare)})
    for array in (hosts[-1].array, gpus[-1].array, pinned[-1], bare_arrays[-1]):
        assert np.array_equal(crossframe.to_numpy(array), frame)
    how = f", in {bands} bands" if bands > 1 else ", with counters, begin and end" if ordered else ""
    work = f"{size} {'upload' if upload else 'download'}{how}"
    return Row(work, "a bare pinned copy", *(times[name] / FRAMES * 1e6 for name in ("ours", "bare")), at_least=0.9)


def run() -> list[Row]:
    cases = [("1080p", {}), ("4K", {}), ("1080p", {"ordered": True}), ("4K", {"bands": 4})]
    rows = []
    for size, options in cases:
        for upload in (True, False):
            with crossframe.Staging() as staging:
                if staging.device == "cpu":
                    raise Unavailable("it needs an NVIDIA GPU")
                rows.append(compare(staging, size, upload=upload, **options))
    return rows
