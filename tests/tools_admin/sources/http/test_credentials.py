import time
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.service import Answer, Service
from tools_admin.definitions.connection import Access, Connection
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.exceptions import Unavailable
from tools_admin.sources import credentials, oauth
from tools_admin.sources.http import backend as http_backend

BASIC = b64encode("ann:pässword".encode()).decode()


@pytest.fixture
def issuer(monkeypatch):
    monkeypatch.setattr(oauth, "slots", {})
    with Service() as issuer:
        issuer.answer = lambda request: token(issuer)
        yield issuer


def token(issuer, lifetime=3600):
    return {"access_token": f"token-{len(issuer.ledger)}", "expires_in": lifetime}


def client_of(issuer, secret="s3cret:+"):
    return {"type": "oauth2", "token_url": issuer.url, "client_id": "app", "client_secret": secret}


def access(service, auth):
    return Access.of(Connection(base_url=service.url, auth=auth), {})


def call(service, auth, effect="read", **more):
    request = {"method": "POST", "path": "/things"}
    definition = Definition(name="t", description="d", effect=effect, request=request, **more)
    return http_backend.call(access(service, auth), definition, {}, "key-1", 1000)[0]


def tokens_seen(service):
    return [request.headers["Authorization"].split()[1] for request in service.ledger]


@pytest.mark.parametrize(
    ("auth", "header", "value"),
    [
        ({"type": "bearer", "token": "abcdef"}, "Authorization", "Bearer abcdef"),
        ({"type": "header", "name": "X-Shop", "value": "Key abcdef"}, "X-Shop", "Key abcdef"),
        (
            {"type": "basic", "username": "ann", "password": "pässword"},
            "Authorization",
            f"Basic {BASIC}",
        ),
    ],
)
def test_credentials_are_sent_and_hidden_when_echoed(service, auth, header, value):
    service.answer = lambda request: request.headers[header].split()[1]
    assert call(service, auth) == "[hidden]"
    assert service.ledger[0].headers[header] == value


def test_a_token_is_fetched_once_and_hidden(service, issuer):
    auth = client_of(issuer) | {"scope": "read write"}
    service.answer = lambda request: request.headers["Authorization"]
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: call(service, auth), range(4))) == {"Bearer [hidden]"}
    (request,) = issuer.ledger
    assert request.body == {"grant_type": ["client_credentials"], "scope": ["read write"]}
    assert tokens_seen(issuer) == [b64encode(b"app:s3cret%3A%2B").decode()]
    assert tokens_seen(service) == ["token-1"] * 4


def test_a_token_is_asked_for_its_audience_and_resource(service, issuer):
    call(service, client_of(issuer) | {"audience": "shop & co", "resource": "https://a.example/"})
    call(service, client_of(issuer) | {"audience": "other"})
    assert issuer.ledger[0].body == {
        "grant_type": ["client_credentials"],
        "audience": ["shop & co"],
        "resource": ["https://a.example/"],
    }
    assert tokens_seen(service) == ["token-1", "token-2"]


@pytest.mark.parametrize("status", [200, 400])
def test_a_refusal_names_its_code_and_a_spent_grant_is_not_sent_again(issuer, status):
    issuer.answer = lambda _: Answer({"error": "invalid_grant", "error_description": "pw"}, status)
    with pytest.raises(oauth.Refused, match=rf"\(HTTP {status}, invalid_grant\)"):
        oauth.request_token(issuer.url, "grant_type=refresh_token", "app", "pw")
    assert len(issuer.ledger) == 1


def test_other_credentials_get_their_own_token(service, issuer):
    call(service, client_of(issuer))
    call(service, client_of(issuer, "another"))
    assert tokens_seen(service) == ["token-1", "token-2"]


def test_a_token_is_renewed_before_it_expires(service, issuer):
    issuer.answer = lambda request: token(issuer, "0.1")
    call(service, client_of(issuer))
    time.sleep(0.06)
    call(service, client_of(issuer))
    assert tokens_seen(service) == ["token-1", "token-2"]


def test_an_endpoint_that_reads_only_the_form(service, issuer):
    issuer.answer = lambda r: token(issuer) if "client_secret" in r.body else Answer({}, 401)
    headers, _ = credentials.headers_for(access(service, client_of(issuer)))
    assert headers == {"Authorization": "Bearer token-2"}
    assert issuer.ledger[1].body["client_secret"] == ["s3cret:+"]


def refuse_the_first_token(request):
    return Answer("answered", 401 if request.headers["Authorization"].endswith("-1") else 200)


def test_after_a_401_a_read_is_sent_again(service, issuer):
    service.answer = refuse_the_first_token
    assert call(service, client_of(issuer)) == "answered"
    assert tokens_seen(service) == ["token-1", "token-2"]


def test_after_a_401_a_change_is_not_but_the_next_has_a_new_token(service, issuer):
    service.answer = refuse_the_first_token
    with pytest.raises(Unavailable, match="401"):
        call(service, client_of(issuer), "write")
    assert tokens_seen(service) == ["token-1"]
    assert call(service, client_of(issuer), "write") == "answered"


@pytest.mark.parametrize(
    "answer",
    [Answer("s3cret:+", 500), Answer({}, 401), Answer(b"<html>"), {"access_token": "a\r\nb"}],
)
def test_with_no_token_nothing_is_sent(service, issuer, answer):
    issuer.answer = lambda request: answer
    with pytest.raises(Unavailable, match="token endpoint") as raised:
        call(service, client_of(issuer), "write")
    assert "s3cret" not in str(raised.value)
    assert service.ledger == []


def test_a_change_is_not_sent_once_its_token_has_used_up_the_time(service, issuer):
    issuer.answer = lambda request: time.sleep(0.06) or token(issuer)
    with pytest.raises(Unavailable, match="too long"):
        call(service, client_of(issuer), "write", timeout=0.1)
    assert service.ledger == []
