import pytest

from tests.support.following import Server
from tests.support.outside_agent import Outside


@pytest.fixture
def outside(world):
    world.set_agent(gateway=True)
    with Server() as world.server:
        yield Outside(world.server, world.customer)
