"""A pool on Dask, which gives a lost worker's tasks to another."""

from __future__ import annotations

import contextlib
import dataclasses
import logging
import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any

import dask.config
import distributed

from .. import cuda
from ..devices import device_name
from ..errors import MachineError, NodeError, UsageError
from .job import Job
from .pools import Outcome, Pool, Task, attempt

_CONNECT_SECONDS = 10
_THREAD = ThreadPoolExecutor(1, "crossframe")
"""One, since a task changes the working directory and the warning filters. Not one of Dask's, whose profiler holds on
to their stack frames, and with them to arrays that are only lent to the user's functions."""
_IGNORE_CTRL_C = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)\n"
"""A terminal sends it to every process, and it is for the command to stop its workers."""
_LOCAL = {
    "distributed.worker.multiprocessing-method": "spawn",  # the drivers do not survive a fork
    "distributed.worker.daemon": False,  # so that the user's nodes may start processes
    "distributed.worker.profile.enabled": False,
    "distributed.scheduler.worker-saturation": 1.0,  # a part goes to whichever worker is free first
    "distributed.nanny.pre-spawn-environ": {},  # the same allocator and BLAS threads as in a plain render
}


class DaskPool(Pool):
    def __init__(self, client: Any) -> None:
        super().__init__()
        self._client = client
        self._futures: dict[Any, Sequence[Any]] = {}
        workers = client.run_on_scheduler(
            lambda dask_scheduler: [(each.host, each.name) for each in dask_scheduler.workers.values()]
        )
        self.workers = max(len(workers), 1)
        self._seats = seats(workers)

    def _outcomes(self, task: Task, job: Job, calls: Sequence[Sequence[Any]]) -> Iterator[Outcome]:
        arguments: Sequence[Any] = ()
        try:
            for number, arguments in enumerate(calls):
                work = _Work(task, job, arguments, self._seats)
                self._futures[self._client.submit(work.run, pure=False, priority=-number)] = arguments
            for future in distributed.as_completed(list(self._futures), loop=self._client.loop):
                arguments = self._futures.pop(future)
                outcome = future.result()
                future.release()  # or it would be done again if its worker were lost later
                yield outcome
        except distributed.KilledWorker:
            frames = next((f"frames {each.start}:{each.stop}" for each in arguments if isinstance(each, range)), None)
            raise NodeError(
                f"every worker that took {frames or 'the pipeline'} died",
                fix="A node may crash there, or memory run out. Try it without workers, or with fewer.",
            ) from None
        except (CancelledError, distributed.comm.CommClosedError):
            raise MachineError("the connection to the scheduler was lost") from None
        except ImportError as error:
            raise MachineError(f"a worker cannot run this: {error}", fix="Install Crossframe on each.") from None

    def everywhere(self, task: Task, job: Job, *arguments: Any) -> None:
        if not self._client.cluster and self._client.status == "running":
            self._client.run(_start, task, job, arguments, on_error="ignore")

    def cancel(self) -> None:
        self._client.cancel(list(self._futures))
        self._futures.clear()

    def stop(self) -> None:
        if self._client.cluster:
            _shut_down(self._client)
        elif self._client.status == "running":
            self.cancel()


def _start(task: Task, job: Job, arguments: Sequence[Any]) -> None:
    _THREAD.submit(task, job, *arguments)


def seats(workers: Sequence[tuple[str, Any]]) -> dict[Any, int]:
    """Number the workers of each host from 0, by their names."""
    taken: Counter[str] = Counter()
    found = {}
    for host, name in sorted(workers, key=str):
        found[name] = taken[host]
        taken[host] += 1
    return found


def device_for(seat: int) -> str:
    try:
        count = len(cuda.list_devices())
    except MachineError:
        count = 0
    return str(seat % count) if count > 1 else "auto"


class _Work:
    """Opaque to Dask, which would search plain arguments for tasks of its own."""

    def __init__(self, task: Task, job: Job, arguments: Sequence[Any], seats: Mapping[Any, int]) -> None:
        self._task, self._job, self._arguments, self._seats = task, job, arguments, seats

    def run(self) -> Outcome:
        job = self._job
        with contextlib.suppress(UsageError):  # a wrong name is reported when the pipeline opens
            if device_name(job.device) == "auto":
                seat = self._seats.get(distributed.get_worker().name, os.getpid())  # it may have come since
                job = dataclasses.replace(job, device=device_for(seat))
        return _THREAD.submit(self._attempt, job).result()

    def _attempt(self, job: Job) -> Outcome:
        with contextlib.chdir(job.cwd if job.cwd.is_dir() else "."):
            return attempt(self._task, job, self._arguments)


class _Nanny(distributed.Nanny):  # type: ignore[misc]
    """Does not wait long for a worker that is in the middle of a part which nobody wants any more."""

    async def close(self, timeout: float = 1, reason: str = "nanny-close") -> str:
        with contextlib.suppress(TimeoutError):
            await super().close(timeout, reason)
        return "OK"


@contextlib.contextmanager
def start(workers: int) -> Iterator[Pool]:
    """Worker processes of our own. Nothing listens beyond the loopback address."""
    with dask.config.set(_LOCAL):
        cluster = distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            worker_class=_Nanny,
            preload=[_IGNORE_CTRL_C],
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            memory_limit=0,
            silence_logs=logging.CRITICAL,
        )
        with cluster:
            client = distributed.Client(cluster, set_as_default=False)
            try:
                yield DaskPool(client)
            finally:
                _shut_down(client)


def _shut_down(client: Any) -> None:
    cluster = client.cluster
    client.close()
    cluster.close()


@contextlib.contextmanager
def connect(address: str, say: Callable[[str], None]) -> Iterator[Pool]:
    fix = "Give the address that `dask scheduler` prints, as in tcp://HOST:8786."
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # a lost scheduler is one error, not tracebacks
    try:
        distributed.comm.get_address_host_port(address)
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except ValueError:
        raise UsageError(f"'{address}' is no scheduler's address", fix=fix) from None
    except (OSError, TypeError) as error:
        raise MachineError(f"cannot reach a Dask scheduler at {address}: {error}", fix=fix) from None
    with client:
        if not client.nthreads():
            say(f"waiting for a worker to join {address}")
            client.wait_for_workers(1)
        yield DaskPool(client)
