import pytest

from support.model_server import ModelServer


@pytest.fixture(scope="module")
def server():
    with ModelServer() as running:
        yield running
