import pytest

import crossframe
from bridge.glhost import Host
from crossframe.gl import GL


@pytest.fixture
def host():
    """Someone else's context, current, which must be left with no GL error."""
    host = Host()
    yield host
    error = GL.glGetError()
    host.close()
    assert error == 0


@pytest.fixture
def bridge(host):
    with crossframe.Bridge() as bridge:
        yield bridge
