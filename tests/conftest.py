"""The `gpu` marker, what is skipped on Windows, and fixtures for every suite."""

import functools
import inspect
import re
import shutil
import signal
import subprocess
import sys
import warnings

import pytest

import crossframe
from crossframe.gl import GL

NOT_ON_WINDOWS = {
    "EGL": r"""\bEGL\b|["']egl["']|list_devices|HeadlessContext|osmesa|glx|MESA_|RESET_NOTIFICATION""",
    "file descriptors": r"open_fds|/proc/|^tests/(stream|external)/",
    "fork, signals or limits on a process": r"\bfork|kill(pg|ed)?\(|send_signal|SIG(KILL|ALRM)|resource\.|preexec_fn",
    "named pipes, links or modes of files": r"mkfifo|/dev/|symlink|chmod",
    "Linux's paths": r"fsdecode|(is no|unused ) (baselines/|\{RAMP)|f\"baselines/|names_no_local_file|long_yaml_is",
    "a shell": r"\.sh\b|extra_for",
    "an EXR file of several parts, which OpenImageIO writes wrongly under Wine": r"AppendSubimage",
}
"""What cannot be had on Windows, and the words by which a test's name, code or fixtures show that it needs that."""
collect_ignore = ["preview/test_reloading.py"] if sys.platform == "win32" else []  # it makes a name that is not UTF-8


def pytest_addoption(parser):
    parser.addoption("--require-gpu", action="store_true", help="fail GPU tests that skip or fall back")
    parser.addoption("--require-peers", action="store_true", help="fail tests that skip for lack of a server or a host")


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


def code_of(item):
    """A test's path, its own code, and that of our fixtures which it uses."""
    fixtures = [each[-1].func for each in item._fixtureinfo.name2fixturedefs.values() if each[-1].baseid]
    return "\n".join([item.nodeid, *map(inspect.getsource, [item.function, *fixtures])])


def pytest_runtest_setup(item):
    if sys.platform == "win32" and isinstance(item, pytest.Function):
        for need, words in NOT_ON_WINDOWS.items():
            if re.search(words, code_of(item)):
                pytest.skip(f"needs {need}")
    if item.get_closest_marker("gpu") and gpu_refusal():
        pytest.skip(gpu_refusal())


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.get_closest_marker("gpu") and item.config.getoption("--require-gpu"):
        report.outcome = "failed"
        report.longrepr = f"--require-gpu: this test was skipped: {report.longrepr[-1]}"
    needs_peers = item.path.parent.name in ("live", "hosts", "studio") or item.path.name == "test_live.py"
    if (
        report.skipped
        and needs_peers
        and not item.get_closest_marker("gpu")
        and item.config.getoption("--require-peers")
    ):
        report.outcome, report.longrepr = "failed", f"--require-peers: this test was skipped: {report.longrepr[-1]}"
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
    if sys.platform == "win32":  # windows need no server there
        yield ""
        return
    if not shutil.which("Xvfb"):
        pytest.skip("Xvfb is not installed")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "320x240x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()
