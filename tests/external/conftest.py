"""A real Vulkan device for the tests: the GPU that CUDA uses, or else lavapipe."""

import contextlib
import os
import sys
from pathlib import Path

import pytest

import crossframe
from support import ROOT

sys.path += [str(ROOT / "examples" / "vulkan"), str(Path(__file__).parent)]


@pytest.fixture(scope="module")
def vulkan():
    try:
        from vulkan_side import Vulkan

        with crossframe.Machine() as machine:
            device = Vulkan(machine.cuda.uuid if machine.cuda else None)
    except (ImportError, OSError, LookupError) as error:
        pytest.skip(f"there is no Vulkan: {error}")
    with contextlib.closing(device):
        yield device


@pytest.fixture
def imported(vulkan):
    """Imports a Vulkan allocation or semaphore for the length of the test. Its fd is closed at once."""
    with contextlib.ExitStack() as undo:

        def import_(handle, size=None, **options):
            options.setdefault("device", vulkan.uuid)
            fd = vulkan.memory_fd(handle) if size else vulkan.semaphore_fd(handle)
            try:
                if size:
                    return undo.enter_context(crossframe.ExternalMemory(fd, size, **{"dedicated": True, **options}))
                return undo.enter_context(crossframe.ExternalSemaphore(fd, **options))
            finally:
                os.close(fd)

        yield import_
