"""Metadata of every shape. `test_mcp_sdk` has the SDK's own servers."""

import time
from datetime import timedelta

import pytest
from django.utils import timezone

from tests.support.provider import CALLBACK, query_of
from tests.support.service import Answer, Service
from tools_admin.definitions.connection import Caller, Connection
from tools_admin.exceptions import CannotConnect, NotConnected
from tools_admin.models import Registration, Source
from tools_admin.sources import credentials
from tools_admin.sources.personal import flow, reader, sending, store

RESOURCE = "/.well-known/oauth-protected-resource"
SERVER = "/.well-known/oauth-authorization-server"


@pytest.fixture
def mcp(shop):
    provider, url = shop.provider, shop.provider.url
    shop.resource = {"resource": f"{url}/mcp", "authorization_servers": [url]}
    shop.server = {
        "issuer": url,
        "authorization_endpoint": f"{url}/authorize",
        "token_endpoint": f"{url}/token",
        "registration_endpoint": f"{url}/register",
        "code_challenge_methods_supported": ["S256"],
    }
    provider.answers |= {
        f"{RESOURCE}/mcp": shop.resource,
        SERVER: shop.server,
        "/register": lambda _: {"client_id": f"c{len(provider.asked('/register'))}"},
    }
    configure(shop)
    return shop


def configure(shop, headers=None, **auth):
    source = {"name": "notes", "kind": "mcp", "base_url": f"{shop.provider.url}/mcp"}
    source |= {"auth": {"type": "oauth2_user", **auth}, "headers": headers or {}}
    shop.world.import_catalog({"sources": [source]})
    shop.source = Source.objects.get(name="notes")


def asked(shop):
    return query_of(flow.begin(shop.user, shop.source, CALLBACK)[0])


def access(shop):
    return shop.source.access(Caller(shop.source, shop.user))


def test_the_challenge_leads_to_an_openid_provider_elsewhere(world, mcp):
    configure(mcp, headers={"X-Gateway-Key": "gateway-key"})
    with Service() as elsewhere:
        issuer = f"{elsewhere.url}/tenant"
        found = {"/tenant/.well-known/openid-configuration": mcp.server | {"issuer": issuer}}
        elsewhere.answer = lambda request: found.get(request.path, Answer({}, 404))
        challenge = f'Bearer resource_metadata="{world.service.url}/about", scope="read"'
        mcp.provider.answers |= {
            "/mcp": Answer({}, 401, {"WWW-Authenticate": challenge}),
            "/about": mcp.resource | {"authorization_servers": [issuer], "scopes_supported": ["x"]},
        }
        assert asked(mcp)["scope"] == "read"
    assert [one.headers["X-Gateway-Key"] for one in elsewhere.ledger] == [None] * 3
    assert world.service.ledger[0].headers["X-Gateway-Key"] == "gateway-key"


def test_scopes_are_the_fewest_that_anyone_names(mcp):
    mcp.server["scopes_supported"] = ["admin", "offline_access"]
    assert "scope" not in asked(mcp)
    mcp.resource["scopes_supported"] = ["read"]
    assert asked(mcp).items() >= {"scope": "read offline_access", "prompt": "consent"}.items()
    configure(mcp, scope="own")
    assert asked(mcp)["scope"] == "own"


def test_scopes_that_a_call_lacks_are_asked_for_once(mcp):
    mcp.resource["scopes_supported"] = ["read"]
    mcp.connect()
    with pytest.raises(NotConnected):
        sending.needs_scope(access(mcp), "write")
    assert asked(mcp)["scope"] == "read write"
    mcp.connect()
    sending.needs_scope(access(mcp), "write")
    assert not mcp.must_connect


def test_a_server_from_before_resource_metadata_is_its_own_provider(mcp):
    del mcp.provider.answers[f"{RESOURCE}/mcp"]
    assert asked(mcp)["resource"] == f"{mcp.provider.url}/mcp"


def test_metadata_that_is_wrong_is_refused(mcp):
    url = mcp.provider.url
    for document, wrong, reason in [
        (mcp.resource, {"resource": f"{url}/other"}, "about another address"),
        (mcp.resource, {"resource": "http://["}, "about another address"),
        (mcp.resource, {"authorization_servers": ["nonsense"]}, "cannot be used"),
        (mcp.resource, {"scopes_supported": ["s" * 3000]}, "too many scopes"),
        (mcp.server, {"issuer": f"{url}/other"}, "about another address"),
        (mcp.server, {"issuer": "http://["}, "about another address"),
        (mcp.server, {"code_challenge_methods_supported": ["plain"]}, "PKCE"),
        (mcp.server, {"authorization_endpoint": "javascript:alert(1)"}, "cannot be used"),
        (mcp.server, {"token_endpoint": 7}, "does not say where"),
        (mcp.server, {"padding": "x" * reader.MAX_BYTES}, "does not say where"),
        (mcp.server, {"registration_endpoint": None}, "does not register"),
        (mcp.server, {"registration_endpoint": f"{url}/closed"}, r"refused to register.*401"),
    ]:
        right = dict(document)
        document |= wrong
        with pytest.raises(CannotConnect, match=reason):
            asked(mcp)
        document.clear()
        document |= right
    assert mcp.provider.asked("/register") == []


def test_a_server_that_hangs_is_given_up(world, mcp, monkeypatch):
    monkeypatch.setattr(reader, "SECONDS_IN_ALL", 0.05)
    world.service.hang()
    with pytest.raises(CannotConnect, match="cannot be reached"):
        asked(mcp)


def test_a_source_on_https_is_never_led_to_plain_http():
    checked = reader.Reader(Connection(base_url="https://notes.example/mcp")).checked
    assert checked("https://id.example/token")
    with pytest.raises(CannotConnect, match="not https"):
        checked("http://id.example/token")


def test_a_provider_that_promises_to_name_itself_must(mcp):
    mcp.server["authorization_response_iss_parameter_supported"] = True
    with pytest.raises(CannotConnect, match="not from this service"):
        mcp.connect()
    state, answer = mcp.begin()
    flow.finish(mcp.user, state, answer | {"iss": mcp.provider.url})
    assert not mcp.must_connect


def test_a_client_that_was_given_stays_with_its_provider(mcp):
    configure(mcp, client_id="given", client_secret="given-secret")
    assert asked(mcp)["client_id"] == "given"
    other = f"{mcp.provider.url}/other"
    mcp.resource["authorization_servers"] = [other]
    mcp.provider.answers[f"{SERVER}/other"] = mcp.server | {"issuer": other}
    with pytest.raises(CannotConnect, match="another provider"):
        asked(mcp)
    configure(mcp, client_id="given", client_secret="given-secret", issuer=other)
    assert asked(mcp)["client_id"] == "given"


def test_a_source_that_states_its_provider_still_names_the_resource(world, mcp):
    configure(mcp, **mcp.provider.auth)
    mcp.connect()
    [request] = world.service.ledger
    assert request.body["resource"] == [f"{mcp.provider.url}/mcp"]


def test_a_registration_is_renewed_when_it_may_have_ended(mcp):
    assert [asked(mcp)["client_id"] for _ in range(2)] == ["c1", "c1"]
    long_ago = timezone.now() - timedelta(days=1)
    Registration.objects.update(created_at=long_ago)
    mcp.connect()
    Registration.objects.update(created_at=long_ago)
    assert asked(mcp)["client_id"] == "c2"

    mcp.age()
    mcp.provider.answers["/token"] = Answer({"error": "invalid_client"}, 401)
    with pytest.raises(NotConnected):
        credentials.headers_for(access(mcp))
    assert asked(mcp)["client_id"] == "c3"
    values = Registration.objects.get().read_values() | {"client_secret_expires_at": time.time()}
    Registration.objects.update(encrypted_values=Registration.encrypt(values))
    assert asked(mcp)["client_id"] == "c4"
    assert [account.works for account in store.of_user(mcp.user)] == [False]


def test_a_public_site_is_known_by_its_document(mcp, settings, client):
    mcp.server["client_id_metadata_document_supported"] = True
    assert asked(mcp)["client_id"] == "c1"
    settings.AGENTSITE_URL = "https://agents.example"
    document = client.get("/connect/client.json").json()
    assert asked(mcp)["client_id"] == "https://agents.example/connect/client.json"
    assert (document["client_id"], document["redirect_uris"]) == (
        asked(mcp)["client_id"],
        [CALLBACK],
    )
    settings.AGENTSITE_CLIENT_DOCUMENT = False
    assert client.get("/connect/client.json").status_code == 404
    assert asked(mcp)["client_id"] == "c1"
