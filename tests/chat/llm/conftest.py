import pytest

from tests.support.scripted import ScriptedModel


@pytest.fixture(scope="module")
def running():
    with ScriptedModel() as server:
        yield server


@pytest.fixture
def server(running):
    running.reset()
    yield running
    assert running.violations == []
