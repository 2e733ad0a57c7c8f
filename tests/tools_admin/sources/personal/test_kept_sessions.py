"""An MCP server may decide whose a session is when it opens, and never look again."""

import uuid

import pytest

from tests.support.service import Answer
from tests.tools_admin.sources.mcp.test_sessions import Stateful
from tools_admin import execute
from tools_admin.models import Tool


@pytest.fixture
def server(world, shop):
    """It takes the provider's tokens, and any signed one."""

    def guarded(request):
        token = request.headers["Authorization"].removeprefix("Bearer ")
        is_known = token in shop.provider.access_tokens or token.count(".") == 2
        return server.answer(request) if is_known else Answer({}, 401)

    server = Stateful(world.service)
    world.service.answer, shop.provider.answers["/mcp"] = shop.provider.answer, guarded
    return server


def use(shop, auth):
    source = {"name": "desk", "kind": "mcp", "base_url": f"{shop.provider.url}/mcp", "auth": auth}
    tool = {"name": "note", "source": "desk", "remote": "note", "effect": "write"}
    shop.world.import_catalog({"sources": [source], "tools": [tool | {"description": "Notes."}]})
    shop.source = Tool.objects.get(name="note").live.source


def session_of(user):
    result = execute.run(Tool.objects.get(name="note").live, user, {}, str(uuid.uuid4()))
    return result.error or result.value


def test_a_session_outlasts_a_refresh_and_not_a_change_of_account(shop, server):
    use(shop, shop.provider.auth)
    shop.connect()
    assert session_of(shop.user) == "s1"
    shop.provider.access_tokens.clear()
    assert (session_of(shop.user), len(server.calls)) == ("s1", 2)
    shop.connect()
    assert session_of(shop.user) == "s2"


def test_a_session_ends_when_a_signed_attribute_changes(shop, server):
    use(shop, {"type": "signed_user", "audience": "desk", "attributes": ["customer_id"]})
    assert [session_of(shop.user) for _ in range(2)] == ["s1", "s1"]
    shop.user.attributes = {"customer_id": "C-2"}
    assert session_of(shop.user) == "s2"
