"""Tells a test that failed while the machine stood still from one that failed by itself."""

import contextlib
import itertools
import threading
import time

import pytest

_STEP = 0.05
_LONGEST = 0.25
"""Seconds. After a longer pause, a live run takes its source to be away."""


class MachinePaused(Exception):
    pass


@contextlib.contextmanager
def blaming_pauses():
    """A failure becomes `MachinePaused` if a thread that only sleeps has overslept meanwhile."""
    done, wakings = threading.Event(), [time.monotonic()]

    def watch():
        while not done.wait(_STEP):
            wakings.append(time.monotonic())

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    except (Exception, pytest.fail.Exception) as error:
        pause = max(end - start for start, end in itertools.pairwise([*wakings, time.monotonic()])) - _STEP
        if pause > _LONGEST:
            raise MachinePaused(f"for {pause:.1f} s, and then: {error!r}") from error
        raise
    finally:
        done.set()
