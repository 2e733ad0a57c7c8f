from datetime import timedelta

import pytest
from django.utils import timezone

from tests.support.provider import CALLBACK, query_of
from tests.support.service import Answer
from tools_admin.definitions import connection
from tools_admin.exceptions import CannotConnect, CatalogError
from tools_admin.models import Authorization, User
from tools_admin.sources.personal import flow


def test_a_person_connects_and_calls_as_themselves(world, shop):
    assert shop.must_connect
    assert "not connected" in shop.read().error
    assert world.service.ledger == []
    asked = query_of(flow.begin(shop.user, shop.source, CALLBACK)[0])
    assert asked.items() >= {"prompt": "login", "code_challenge_method": "S256"}.items()

    shop.connect()
    assert shop.read().value == {"you": "customer", "echo": "Bearer [hidden]"}
    [event] = world.events("account.connected")
    assert (event.actor, event.subject) == ("customer", "shop")
    shop.user = world.approver
    assert shop.must_connect
    assert "not connected" in shop.read().error


def test_a_state_serves_its_own_user_once_and_not_for_long(world, shop):
    state, answer = shop.begin()
    for user, tried in [(world.approver, state), (shop.user, ""), (shop.user, "\0\ud800")]:
        with pytest.raises(CannotConnect, match="expired"):
            flow.finish(user, tried, answer)
    assert flow.finish(shop.user, state, answer) == shop.source
    with pytest.raises(CannotConnect, match="expired"):
        flow.finish(shop.user, state, answer)

    late = shop.begin()
    Authorization.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    with pytest.raises(CannotConnect, match="expired"):
        flow.finish(shop.user, *late)
    moved = shop.begin()
    assert Authorization.objects.count() == 1
    shop.set(base_url=f"{shop.provider.url}/v2")
    with pytest.raises(CannotConnect, match="expired"):
        flow.finish(shop.user, *moved)
    assert len(shop.provider.asked("/token")) == 1


def test_unfinished_attempts_are_limited(shop, monkeypatch):
    monkeypatch.setattr(flow, "MOST_UNFINISHED", 1)
    shop.begin()
    with pytest.raises(CannotConnect, match="Too many"):
        shop.begin()


def test_each_refusal_has_its_reason(shop):
    for params, reason in [
        ({"error": "access_denied"}, "was not granted"),
        ({"error": "invalid_scope"}, r"\(invalid_scope\).*administrator"),
        ({"error": "temporarily_unavailable"}, "Try again later"),
        ({"error": "Call 555-0100 now"}, "no reason"),
        ({"code": ""}, "no reason"),
        ({"code": "another"}, "expired"),
        ({"iss": "https://other.example", "error": "access_denied"}, "not from this service"),
        ({"iss": "http://["}, "not from this service"),
    ]:
        state, answer = shop.begin()
        with pytest.raises(CannotConnect, match=reason):
            flow.finish(shop.user, state, answer | params)
    for answer, reason in [
        (Answer({"error": "invalid_client"}, 401), r"\(invalid_client\)"),
        (Answer({"error": "bad_verification_code"}), "expired"),
        (Answer(b"<h1>Down</h1>", 503), "Try again later"),
        (Answer({"access_token": "two\nlines"}), "Try again later"),
    ]:
        shop.provider.answers["/token"] = answer
        with pytest.raises(CannotConnect, match=reason):
            shop.connect()
    assert shop.must_connect


def test_an_issuer_that_is_stated_is_compared_to_the_letter(shop):
    state, answer = shop.begin()
    flow.finish(shop.user, state, answer | {"iss": f"{shop.provider.url}/realms/a"})
    shop.set(auth=shop.provider.auth | {"issuer": "https://id.example"})
    state, answer = shop.begin()
    with pytest.raises(CannotConnect, match="not from this service"):
        flow.finish(shop.user, state, answer | {"iss": "https://id.example/"})
    state, answer = shop.begin()
    flow.finish(shop.user, state, answer | {"iss": "https://id.example"})
    assert not shop.must_connect


def test_visitors_and_people_who_have_been_deactivated_cannot_connect(shop):
    with pytest.raises(CannotConnect, match="Sign in"):
        flow.begin(User(website_id=1), shop.source, CALLBACK)
    begun = shop.begin()
    User.objects.filter(pk=shop.user.pk).update(is_active=False)
    with pytest.raises(CannotConnect, match="Sign in"):
        flow.finish(shop.user, *begun)
    assert shop.must_connect


WHOLE = {
    "authorize_url": "https://a.example",
    "token_url": "https://a.example",
    "client_id": "c",
}


@pytest.mark.parametrize(
    ("kind", "keys", "complaint"),
    [
        ("http", {}, "auth.authorize_url: this key is required"),
        ("http", WHOLE | {"client_id": ""}, "auth.client_id: this key is required"),
        ("http", WHOLE | {"authorize_url": "javascript:alert(1)"}, "auth.authorize_url: start"),
        ("http", WHOLE | {"authorize_url": "https://a.example/?a#b"}, "auth.authorize_url: leave"),
        ("http", WHOLE | {"revoke_url": "a.example"}, "auth.revoke_url: start"),
        ("mcp", WHOLE | {"token_url": ""}, "auth.token_url: this key is required"),
        ("mcp", {"client_secret": "s"}, "auth.client_id: this key is required"),
    ],
)
def test_a_source_that_nobody_could_connect_to_is_not_saved(kind, keys, complaint):
    auth = {"type": "oauth2_user", **keys}
    with pytest.raises(CatalogError, match=complaint):
        connection.check(connection.Connection(kind=kind, base_url="https://a.example", auth=auth))
