"""The device that each test of a model runs on."""

import pytest


@pytest.fixture(params=["cpu", pytest.param(0, id="cuda", marks=pytest.mark.gpu)])
def options(request):
    """Arguments of `open_pipeline`."""
    return {"device": request.param}
