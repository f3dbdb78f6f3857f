import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from crossframe.gl import list_devices
from stream.producing import produce


@pytest.fixture(params=["cpu", pytest.param(0, marks=pytest.mark.gpu, id="gpu")])
def device(request):
    if request.param == "cpu" and not any(found.software for found in list_devices()):
        pytest.skip("there is no software GL here")
    return request.param


@pytest.fixture(scope="session")
def drivers_started(tmp_path_factory):
    """A first run is slow, and opens fds that the drivers never close."""
    produce(tmp_path_factory.mktemp("first") / "frames.sock", when_full="drop")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "frames.sock"


@pytest.fixture
def background(drivers_started):
    """Runs a function in a thread, and gives its future."""
    with ThreadPoolExecutor(8) as pool:
        yield pool.submit


@pytest.fixture
def spawn():
    """Starts Python with these arguments, and kills it after the test."""
    started = []

    def start(*arguments):
        command = [sys.executable, *map(str, arguments)]
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()
