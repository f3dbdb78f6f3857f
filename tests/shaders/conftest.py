import pytest


@pytest.fixture(params=["compute", "fragment"])
def execution(request):
    return request.param
