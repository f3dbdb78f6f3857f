"""The `gpu` marker, and fixtures for every suite."""

import functools
import shutil
import signal
import subprocess
import warnings

import pytest

import crossframe
from crossframe.gl import GL


def pytest_addoption(parser):
    parser.addoption("--require-gpu", action="store_true", help="fail GPU tests that skip or fall back")


def pytest_configure():
    """A shell's background job ignores Ctrl-C, and so would the renders that tests interrupt."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@functools.cache
def gpu_refusal():
    with warnings.catch_warnings(action="ignore"), crossframe.Machine() as machine:
        return None if machine.cuda else machine.cuda_refusal.cause


def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.get_closest_marker("gpu") and config.getoption("--require-gpu"):
            item.add_marker(pytest.mark.filterwarnings("error::crossframe.FallbackWarning"))


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and gpu_refusal():
        pytest.skip(gpu_refusal())


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.get_closest_marker("gpu") and item.config.getoption("--require-gpu"):
        report.outcome = "failed"
        report.longrepr = f"--require-gpu: this test was skipped: {report.longrepr[-1]}"
    return report


@pytest.fixture
def machine():
    """A machine that is current, and that the test must leave with no GL error."""
    with crossframe.Machine() as machine, machine.current():
        yield machine
        assert GL.glGetError() == 0


@pytest.fixture(scope="module")
def display():
    """The name of a virtual X server."""
    if not shutil.which("Xvfb"):
        pytest.skip("Xvfb is not installed")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "320x240x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()
