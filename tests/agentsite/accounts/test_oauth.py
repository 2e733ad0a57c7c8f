import json
import re
import socket
import ssl
import subprocess
from base64 import urlsafe_b64encode
from datetime import timedelta
from hashlib import sha256
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx2
import pytest
from django.core.management import CommandError, call_command
from django.db.models import F
from django.test import Client
from django.utils import timezone

from agentsite.accounts import config, erase_person, first_admin, password_links, tokens
from agentsite.accounts.models import Scope, Token
from agentsite.accounts.oauth import addresses, clients, documents, grants, protocol
from agentsite.backups import revoke_access
from agentsite.management.commands import adduser
from audit import log
from audit.models import Event
from tests.support.accounts import (
    NEW_PASSWORD,
    PASSWORD,
    actors_of,
    identity_provider,
    sign_in,
    use_link,
)
from tests.support.service import Answer, Service
from tools_admin.lib import deadline, tls
from tools_admin.models import Agent, User

SITE = "http://testserver"
BACK = "http://127.0.0.1:4100/back"
VERIFIER = "v" * 43
CHALLENGE = urlsafe_b64encode(sha256(VERIFIER.encode()).digest()).decode().rstrip("=")
DOCUMENT = "https://app.example/client.json"


def register(*redirect_uris, name="Desk"):
    body = {"client_name": name, "redirect_uris": redirect_uris, "logo_uri": "ignored"}
    return Client(enforce_csrf_checks=True).post("/oauth/register", body, "application/json")


def query_of(address):
    return dict(parse_qsl(urlsplit(address).query))


class App:
    """A client, and the browser in which its user is signed in."""

    def __init__(self):
        self.id = register(BACK).json()["client_id"]
        self.browser = Client()
        sign_in(self.browser)

    def link(self, **changes):
        query = {
            "client_id": self.id,
            "redirect_uri": BACK,
            "response_type": "code",
            "state": "a&b",
            "code_challenge": CHALLENGE,
            "code_challenge_method": "S256",
            "resource": f"{SITE}/mcp/support",
        }
        given = {name: value for name, value in (query | changes).items() if value is not None}
        return f"/oauth/authorize?{urlencode(given)}"

    def code(self, **changes):
        return query_of(self.browser.post(self.link(**changes), {"do": "allow"})["Location"])[
            "code"
        ]

    def post(self, path, **form):
        body, kind = urlencode({"client_id": self.id} | form), "application/x-www-form-urlencoded"
        return Client(enforce_csrf_checks=True).post(path, body, kind).json()

    def exchange(self, code, **changes):
        form = {"grant_type": "authorization_code", "redirect_uri": BACK, "code_verifier": VERIFIER}
        return self.post("/oauth/token", code=code, **form | changes)

    def connect(self):
        return self.exchange(self.code())

    def refresh(self, given, **changes):
        form = {"grant_type": "refresh_token", "refresh_token": given["refresh_token"]}
        return self.post("/oauth/token", **form | changes)


def works(given):
    return bool(tokens.caller_of(given["access_token"], "support"))


def let_pass(**time):
    past = timedelta(**time)
    Token.objects.update(refreshed_at=F("refreshed_at") - past, expires_at=F("expires_at") - past)


@pytest.fixture
def app(world, settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    world.set_agent(gateway=True)
    world.customer.set_password(PASSWORD)
    world.customer.save()
    return App()


def test_a_client_finds_its_way_from_a_401_in_any_browser(client, settings):
    challenge = addresses.challenge("localhost:81", "support", had_token=False)
    address = re.search(r'resource_metadata="http://localhost:81(.+?)"', challenge)[1]
    found = client.get(address, headers={"Host": "localhost:81"})
    assert found.json()["resource"] == "http://localhost:81/mcp/support"
    assert found["Access-Control-Allow-Origin"] == "*"
    settings.AGENTSITE_URL = "https://agents.example"
    server = client.get("/.well-known/oauth-authorization-server").json()
    assert client.get(address).json()["authorization_servers"] == [server["issuer"]]
    assert server["token_endpoint"] == "https://agents.example/oauth/token"
    assert client.options("/oauth/token")["Access-Control-Allow-Origin"] == "*"


@pytest.mark.parametrize(
    ("listed", "asked", "is_allowed"),
    [
        ("http://localhost/back", "http://localhost:5/back", True),
        ("http://[::1]:4/back", "http://[::1]:5/back", True),
        ("cursor://an.app/back", "cursor://an.app/back", True),
        ("com.example.app:/back", "com.example.app:/back", True),
        ("http://localhost/back", "http://localhost/other", False),
        ("http://localhost/back", "http://localhost:1@app.example/back", False),
        ("https://app.example/back", "https://app.example:5/back", False),
        ("https://app.example/back", "https://app.example/back?more", False),
    ],
)
def test_only_a_loopback_port_may_differ(listed, asked, is_allowed):
    assert clients.Client(redirect_uris=[listed]).may_return_to(asked) == is_allowed


def test_registration_refuses_what_cannot_be_used():
    for address in [
        "http://app.example/",
        "javascript://x/%0Aalert(1)",
        "https://app.example/#x",
        "https://good.example@app.example/",
        "https://good.example\\.app.example/",
        "https:/nowhere",
        "http://localhost:port/",
    ]:
        assert register(address).json()["error"] == "invalid_redirect_uri", address
    for listed in [[], [f"https://app.example/{'a' * 400}"] * 5]:
        assert register(*listed).json()["error"] == "invalid_client_metadata"
    assert register(BACK, name="A\u202e\n\0b" + "c" * 99).json()["client_name"] == "A b" + "c" * 57


def test_consent_gives_a_token_for_one_agents_tools(world, app, django_assert_num_queries):
    app.id = register(BACK, name="<b>Desk").json()["client_id"]
    assert Client().get(app.link()).url.startswith("/accounts/login/?next=/oauth/authorize")
    page = app.browser.get(app.link())
    assert "&lt;b&gt;Desk" in page.text
    assert "http://127.0.0.1:4100" in page.text
    assert "frame-ancestors 'none'" in page["Content-Security-Policy"]
    assert "form-action" not in page["Content-Security-Policy"]
    assert not Token.objects.exists()

    answer = query_of(app.browser.post(app.link(scope="openid"), {"do": "allow"})["Location"])
    assert (answer["state"], answer["iss"]) == ("a&b", SITE)
    given = app.exchange(answer["code"], resource=f"{SITE}/mcp/support", scope="api")
    assert (given["scope"], given["expires_in"]) == ("tools", 3600)
    assert works(given)
    with django_assert_num_queries(1):
        caller = tokens.caller_of(given["access_token"])
    assert (caller.user, caller.client_name) == (world.customer, "<b>Desk")
    assert not tokens.caller_of(given["access_token"], "other")
    assert not tokens.find(given["access_token"])
    assert not tokens.caller_of(given["refresh_token"])
    stored = str([*Token.objects.values(), *Event.objects.values()])
    for secret in [answer["code"], given["access_token"], *given["refresh_token"].split(".")]:
        assert secret not in stored
    assert actors_of("client.allowed") == actors_of("client.connected") == ["customer"]


def test_a_faulty_or_declined_request_gives_nothing(world, app):
    for changes, error in [
        ({"client_id": "agc_nonsense"}, None),
        ({"client_id": app.id + "\0" * 4}, None),
        ({"redirect_uri": "https://app.example/"}, None),
        ({"code_challenge": None}, "invalid_request"),
        ({"code_challenge": "\0" * 43}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"response_type": "token"}, "unsupported_response_type"),
        ({"resource": "https://app.example/mcp/support"}, "invalid_target"),
        ({"resource": f"{SITE}/mcp/other"}, "invalid_target"),
    ]:
        page = app.browser.post(app.link(**changes), {"do": "allow"})
        assert page.status_code == 400
        assert query_of(page.context["why"].way_back).get("error") == error
    declined = app.browser.post(app.link(), {"do": "deny"})["Location"]
    assert query_of(declined) == {"error": "access_denied", "state": "a&b", "iss": SITE}
    assert actors_of("client.refused") == ["customer"]
    assert Client().post("/oauth/token").status_code == 400
    app.browser.handler.enforce_csrf_checks = True
    assert app.browser.post(app.link(), {"do": "allow"}).status_code == 403
    assert not Token.objects.exists()


def test_a_client_that_names_no_resource_gets_the_only_open_agent(world, app):
    assert works(app.exchange(app.code(resource=None, redirect_uri=None)))
    world.set_agent(gateway=False)
    for link in [app.link(), app.link(resource=None)]:
        assert app.browser.get(link).status_code == 400


def test_an_old_sign_in_is_asked_for_the_password(world, app):
    app.browser = Client()
    app.browser.force_login(world.customer)
    confirm = app.browser.post(app.link(), {"do": "allow"}).url
    assert not Token.objects.exists()
    assert app.browser.post(confirm, {"password": PASSWORD}).url == app.link()
    assert works(app.connect())
    assert app.browser.post("/accounts/logout/", {"next": app.link()}).url == app.link()


def test_the_longest_link_outlasts_signing_in(app):
    addresses = [f"https://app.example/{'a' * 450}{number}" for number in range(3)]
    app.id = register(BACK, *addresses).json()["client_id"]
    link, form = app.link(state="s" * 2000), {"username": "customer", "password": PASSWORD}
    assert Client().post(Client().get(link).url, form).url == link


def test_someone_with_no_password_consents_after_the_providers_sign_in(app, settings, monkeypatch):
    with identity_provider() as provider:
        variables = {"ISSUER": provider.url, "CLIENT_ID": "a", "CLIENT_SECRET": "b"}
        for name, value in (variables | {"DEFAULT_GROUPS": "customers"}).items():
            monkeypatch.setenv(f"AGENTSITE_OIDC_{name}", value)
        settings.AGENTSITE_OIDC = config.oidc()
        provider.knows("subject-1")
        app.browser = Client()
        page = app.browser.get(app.link(), follow=True)
        there = app.browser.get(re.search(r'href="(/accounts/oidc/.+?)"', page.text)[1]).url
        assert app.browser.get(provider.answer(there, sub="subject-1")).url == app.link()
    assert tokens.caller_of(app.connect()["access_token"]).user.username.startswith("sso-")


def test_a_connection_follows_its_agent_and_not_the_name(world, app):
    given, old = app.connect(), f"{SITE}/mcp/support"
    Agent.objects.update(name="help")
    given = app.refresh(given, resource=old)
    assert works(given)
    assert works(app.exchange(app.code(), resource=old))
    world.set_agent(name="other", gateway=True)
    Agent.objects.filter(name="other").update(name="support")
    assert not works(given)
    assert app.refresh(given, resource=old)["error"] == "invalid_target"
    assert tokens.caller_of(given["access_token"], "help")


def test_a_code_works_once_for_its_own_client(world, app):
    code, late = app.code(), app.code()  # As after a double click.
    for changes in [
        {"code_verifier": "w" * 43},
        {"client_id": "another"},
        {"redirect_uri": f"{BACK}/other"},
        {"resource": f"{SITE}/mcp/other"},
        {"grant_type": "password"},
    ]:
        assert "error" in app.exchange(code, **changes)
    assert not grants.of_user(world.customer)
    given = app.exchange(code)
    assert "error" in app.exchange(code, code_verifier="w" * 43)
    assert "error" in app.refresh({"refresh_token": code})
    assert works(given)
    assert app.exchange(code)["error"] == "invalid_grant"
    assert not works(given)
    let_pass(minutes=5)
    assert app.exchange(late)["error"] == "invalid_grant"


def test_refresh_tokens_rotate_and_a_stale_one_ends_the_connection(world, app):
    first = app.connect()
    client_id = tokens.caller_of(first["access_token"]).client_id
    let_pass(hours=1)
    assert not works(first)
    assert "error" in app.refresh(first, client_id="another")
    read_meanwhile = Token.objects.get()
    second = app.refresh(first)
    assert tokens.caller_of(second["access_token"]).client_id == client_id
    assert not works(first)
    assert app.refresh(first) == second
    assert grants.renew(read_meanwhile, grants.pair_after(first["refresh_token"]))
    assert actors_of("client.refreshed") == ["customer"]
    let_pass(minutes=1)
    assert app.refresh(first)["error"] == "invalid_grant"
    assert not works(second)
    assert world.events("client.revoked")[0].details["why"] == "a refresh token was used twice"


def test_connections_and_refreshes_are_limited(world, app, monkeypatch):
    monkeypatch.setattr(tokens, "MAX_TOKENS", 1)
    monkeypatch.setattr(protocol, "MOST_REFRESHES", 1)
    given = app.refresh(app.connect())
    assert app.refresh(given)["error"] == "temporarily_unavailable"
    assert "too many" in app.browser.post(app.link(), {"do": "allow"}).text
    assert works(given)


def test_every_way_of_ending_a_connection(world, app):
    boss, user = Client(), world.customer
    boss.force_login(first_admin.admin_without_password())
    console = f"/admin/people/{user.pk}/"
    by_boss = {"password1": PASSWORD, "password2": PASSWORD, "usable_password": "true"}

    def key():
        assert "Desk" in app.browser.get("/accounts/me/").text
        assert "Desk" in boss.get(console).text
        return Token.objects.get().pk

    def change_password(_):
        form = {"oldpassword": PASSWORD, "password1": PASSWORD, "password2": PASSWORD}
        app.browser.post("/accounts/me/password/", form, follow=True)

    for number, end in enumerate(
        [
            lambda given: app.post("/oauth/revoke", token=given["access_token"]),
            lambda given: app.post("/oauth/revoke", token=given["refresh_token"]),
            lambda _: app.browser.post(f"/accounts/me/tokens/{key()}/revoke/"),
            lambda _: boss.post(console, {"revoke": key()}),
            lambda _: tokens.revoke_all(log.COMMAND_LINE, user),
            lambda _: let_pass(days=30),
            change_password,
            lambda _: boss.post(f"/admin/tools_admin/user/{user.pk}/password/", by_boss),
            lambda _: revoke_access.end_all(),
            lambda _: use_link(
                Client(), password_links.password_link(User.objects.get(pk=user.pk))
            ),
        ]
    ):
        sign_in(app.browser)
        given = app.connect()
        app.post("/oauth/revoke", token=given["access_token"], client_id="another")
        assert works(given)
        end(given)
        assert not works(given), number
        assert app.refresh(given)["error"] == "invalid_grant"

    sign_in(app.browser, password=NEW_PASSWORD["new_password1"])
    given = app.connect()
    for rows, off, on in [
        (User.objects, {"is_active": False}, {"is_active": True}),
        (Agent.with_removed, {"removed_at": timezone.now()}, {"removed_at": None}),
    ]:
        rows.update(**off)
        assert not tokens.caller_of(given["access_token"])
        assert app.refresh(given)["error"] == "invalid_grant"
        rows.update(**on)


def test_erasure_leaves_no_client_and_no_name(world, app):
    app.id = register(BACK, name="Zelda's laptop").json()["client_id"]
    app.refresh(app.connect())
    erase_person.erase(log.COMMAND_LINE, world.customer)
    assert not Token.objects.exists()
    events = Event.objects.filter(kind__startswith="client.")
    left = [f"{one.actor} {one.subject} {one.details}" for one in events]
    assert len(left) == 3
    assert not re.search("customer|Zelda", str(left))


def test_a_client_can_be_the_address_of_its_description(world, app, monkeypatch, settings):
    good = {"client_id": DOCUMENT, "client_name": "Far", "redirect_uris": [BACK]}
    asked, answers, hosts = [], [], ["8.8.8.8", "10.0.0.1"]

    def answer(request):
        asked.append(str(request.url))
        return answers.pop()

    def client(seconds, **_):
        return deadline.http_client(seconds, transport=httpx2.MockTransport(answer))

    monkeypatch.setattr(documents, "http_client", client)
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: [(0, (one, 0)) for one in hosts])
    app.id = DOCUMENT
    assert Client().get(app.link()).status_code == 302
    assert "from a public address" in app.browser.get(app.link()).text
    hosts.pop()
    assert "not the address" in app.browser.get(app.link(client_id="https://app.example/")).text
    assert not asked
    for given, why in [
        (httpx2.Response(302, headers={"Location": "/other"}), "could not be fetched"),
        (httpx2.Response(200, text=json.dumps(good) + " " * 10_000), "longer than"),
        (httpx2.Response(200, text="<html>"), "not JSON"),
        (httpx2.Response(200, json=good | {"client_id": f"{DOCUMENT}2"}), "another client"),
        (httpx2.Response(200, json=good | {"token_endpoint_auth_method": "x"}), "a key or"),
        (httpx2.Response(200, json=good), "comes from <strong>app.example"),
    ]:
        answers.append(given)
        assert why in app.browser.get(app.link()).text
    assert tokens.caller_of(app.connect()["access_token"]).client_name == "Far"
    assert asked == [DOCUMENT] * 6
    monkeypatch.setattr(documents, "MOST_FETCHES", 6)
    assert "Too many" in app.browser.get(app.link(client_id=f"{DOCUMENT}2")).text
    settings.AGENTSITE_FETCH_CLIENTS = False
    assert "must register" in app.browser.get(app.link()).text


def test_a_description_comes_only_from_a_host_with_its_certificate(tmp_path, monkeypatch):
    making = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -keyout key -out certificate"
    making += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(making.split(), cwd=tmp_path, check=True, capture_output=True)
    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    serving.load_cert_chain(tmp_path / "certificate", tmp_path / "key")
    trusting = ssl.create_default_context(cafile=tmp_path / "certificate")
    with Service(serving) as host:
        address = f"{host.url}/client.json"
        monkeypatch.setattr(documents, "is_public", lambda name: True)
        with pytest.raises(clients.Unusable):
            documents.fetch(address)
        assert host.ledger == []
        monkeypatch.setattr(tls, "context", lambda: trusting)
        assert json.loads(documents.fetch(address)) == {"ok": True}
        host.answer = lambda request: Answer(status=302, headers={"Location": "/other"})
        with pytest.raises(clients.Unusable):
            documents.fetch(address)
        assert [one.path for one in host.ledger] == ["/client.json"] * 2


def test_a_made_token_works_only_in_its_scope(world, app, client):
    with pytest.raises(CommandError, match="needs --token"):
        call_command(adduser.Command(), "customer", "--scope", "tools")
    page = app.browser.post("/accounts/me/", {"name": "Script", "scope": "tools"})
    token = re.search(r"ags_[\w-]+", page.text)[0]
    assert tokens.caller_of(token, "any").client_name == "Script"
    assert not tokens.owner_of(token)
    for path in ["/api/approvals", "/api/conversations", "/api/agents", "/api/users"]:
        assert client.get(path, headers={"Authorization": f"Bearer {token}"}).status_code == 401
    assert not tokens.caller_of(tokens.issue(log.COMMAND_LINE, world.customer, scope=Scope.API))
