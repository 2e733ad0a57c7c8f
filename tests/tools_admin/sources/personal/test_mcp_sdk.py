import uuid

import pytest
from django.core.management import CommandError, call_command

from tests.support.forms import signed_in
from tests.support.mcp_with_oauth import McpWithOAuth
from tests.support.provider import CALLBACK
from tools_admin import execute
from tools_admin.models import Registration, Source, Tool
from tools_admin.sources.personal import flow, sending, store


@pytest.fixture
def server():
    with McpWithOAuth() as server:
        yield server


@pytest.fixture
def source(world, server):
    written = {"kind": "mcp", "base_url": server.url, "auth": {"type": "oauth2_user"}}
    world.import_catalog({"sources": [{"name": "notes", **written}]})
    return Source.objects.get(name="notes")


def test_an_administrator_connects_before_the_server_is_asked(world, server, source):
    admin, address = signed_in(world), f"/admin/catalog/source/{source.pk}/"
    offer = admin.post(address, {"press": "read"}).url
    leaving = admin.post(offer).context["address"]
    back = admin.get("/connect/callback/", server.authorize("admin", leaving))
    assert back.url == address
    assert "whoami" in admin.post(address, {"press": "read"}, follow=True).text


def test_a_source_needs_only_its_address(world, server, source):
    grants = server.grants
    people = customer, approver = world.customer, world.approver
    for option, reason in [
        ([], "--as USER"),
        (["--as", "nobody"], "no active user"),
        (["--as", "approver"], "approver must first connect"),
    ]:
        with pytest.raises(CommandError, match=reason):
            call_command("mcp", "sync", "notes", *option)

    for user in people:
        address, state = flow.begin(user, source, CALLBACK)
        flow.finish(user, state, server.authorize(user.username, address))
    [client] = grants.clients.values()
    assert client.client_secret not in Registration.objects.get().encrypted_values
    call_command("mcp", "sync", "notes", "--as", "approver")
    version = Tool.objects.get(published__source=source, name__contains="whoami").live

    def whoami(user):
        result = execute.run(version, user, {}, str(uuid.uuid4()))
        return result.error or str(result.value)

    assert all(user.username in whoami(user) for user in people)
    grants.access_tokens.clear()
    assert "customer" in whoami(customer)

    server.required_scopes.append("notes:secret")
    assert whoami(customer) == sending.NOT_CONNECTED
    grants.access_tokens.clear()
    address, state = flow.begin(customer, source, CALLBACK)
    flow.finish(customer, state, server.authorize("customer", address))
    assert "customer" in whoami(customer)

    assert store.disconnect(customer, customer, source)
    assert grants.access_tokens == {}
    assert all(token.scopes == ["notes"] for token in grants.refresh_tokens.values())
    grants.refresh_tokens.clear()
    assert [whoami(user) for user in people] == [sending.NOT_CONNECTED] * 2
    assert store.must_connect(source, approver)
