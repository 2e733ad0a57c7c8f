import pytest

from agentsite.demo import load
from tools_admin.models import Tool


@pytest.fixture
def demo_world(world):
    """The demo beside the world's own catalog, which gives up the one name that both have."""
    Tool.objects.filter(name="get_order").update(name="other", imported_as="other")
    load.load()
    return world
