import pytest

from live.pauses import MachinePaused, blaming_pauses
from live.peers import Server, make_clip


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.flaky(reruns=2, only_rerun=[MachinePaused.__name__]))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    with blaming_pauses():
        return (yield)


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    return make_clip(tmp_path_factory.mktemp("clips") / "numbered.mp4", 60)


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path) as server:
        yield server
