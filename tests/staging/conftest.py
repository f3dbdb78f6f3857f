import pytest

import crossframe


@pytest.fixture(params=["cpu", pytest.param(0, marks=pytest.mark.gpu, id="gpu")])
def device(request):
    return request.param


@pytest.fixture
def staging(device):
    with crossframe.Staging(device) as staging:
        yield staging
