import pytest

from live.peers import Server, make_clip


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    return make_clip(tmp_path_factory.mktemp("clips") / "numbered.mp4", 60)


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path) as server:
        yield server
