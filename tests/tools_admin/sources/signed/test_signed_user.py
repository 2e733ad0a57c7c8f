import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from io import StringIO
from pathlib import Path

import jwt
import pytest
from django.core.management import call_command
from django.db import connections
from django.utils import timezone

from agentsite.accounts.models import KeyPrint
from agentsite.backups import revoke_access
from agentsite.server import key_check
from audit import log
from tests.support.scripted import calls, say
from tests.support.service import Service
from tools_admin import execute
from tools_admin.definitions.auth import SignedUser
from tools_admin.definitions.connection import Caller
from tools_admin.models import SigningKey, Source, Tool, User, Website
from tools_admin.sources.signed import keys, tokens

MANUAL = Path(__file__).parents[4] / "docs" / "acting-as-the-user.md"
AUTH = {"type": "signed_user", "audience": "tracker", "attributes": ["customer_id"]}


@pytest.fixture
def shop(world):
    source = {"name": "shop", "base_url": world.service.url, "auth": AUTH}
    world.import_catalog({"sources": [source]})
    return world


@pytest.fixture
def wait(monkeypatch):
    def wait(**time):
        later = timezone.now() + timedelta(**time)
        monkeypatch.setattr(timezone, "now", lambda: later)

    return wait


def published(client):
    return [key["kid"] for key in client.get("/.well-known/jwks.json").json()["keys"]]


def claims_for(user, *attributes):
    auth = SignedUser(type="signed_user", audience="tracker", attributes=attributes)
    return tokens.claims_of(auth, Caller(Source(), user))


def test_the_manuals_backend_learns_who_asked_and_who_approved(shop, client, settings):
    (block,) = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    assert len([line for line in block.splitlines() if line]) <= 10
    listed = client.get("/.well-known/jwks.json").json()
    with Service() as site:
        site.answer = lambda request: request.path == "/.well-known/jwks.json" and listed
        settings.AGENTSITE_URL, backend = site.url, {}
        exec(block.replace("https://agents.example.com", site.url), backend)
        shop.service.answer = lambda request: {"echo": request.headers["Authorization"]}
        shop.turn(calls(("refund", {"order_id": "A-1", "amount": 5})), say("Done."))
        call = shop.waiting_call()
        shop.approve()
        shop.work()
        sent = shop.service.ledger[0].headers["Authorization"]
        claims = backend["caller"](sent)

        assert claims.pop("exp") - claims.pop("iat") == 60
        assert claims.pop("jti") != claims_for(shop.customer)["jti"]
        assert re.fullmatch("user:[0-9a-f]{32}", claims.pop("sub"))
        assert claims == {
            "iss": site.url,
            "aud": "tracker",
            "username": "customer",
            "customer_id": "C-1",
            "tool": "refund",
            "call": str(call.pk),
            "approved_by": ["approver"],
        }
        assert shop.told == [{"echo": "Bearer [hidden]"}]
        elsewhere = SignedUser(type="signed_user", audience="billing")
        other = tokens.token_for(elsewhere, Caller(Source(), shop.customer))
        with pytest.raises(jwt.InvalidAudienceError):
            backend["caller"](other)
        with pytest.raises(jwt.InvalidSignatureError):
            backend["caller"](f"{sent.rpartition('.')[0]}.{other.rpartition('.')[2]}")


def test_sub_survives_a_rename_and_is_never_another_persons(world):
    user = world.customer
    sub = claims_for(user)["sub"]
    User.objects.filter(pk=user.pk).update(username="renamed", attributes={"sub": "root"})
    user.refresh_from_db()
    assert claims_for(user, "sub")["sub"] == sub
    assert claims_for(User(pk=user.pk, username="customer"))["sub"] != sub

    person = User(username="shop:42", website=Website(pk=1, name="shop"), subject="42")
    expected = {"sub": "website:shop:42", "website": "shop", "website_sub": "42"}
    assert claims_for(person).items() >= expected.items()


def test_a_key_is_published_before_it_signs_and_for_a_day_after(world, client, wait):
    first, second = published(client)
    assert keys.signing().kid == first
    wait(days=30, seconds=1)
    assert keys.signing().kid == second
    *older, third = published(client)
    assert older == [first, second]
    wait(days=1)
    assert published(client) == [second, third]
    wait(days=365)
    assert keys.signing().kid == third
    assert not SigningKey.objects.filter(pk__in=older).exists()


def test_the_command_rotates_with_notice_or_revokes_at_once(world, client, wait):
    first, second = published(client)
    call_command("rotatekeys", stdout=(said := StringIO()))
    assert f"The key {second} signs from" in said.getvalue()
    assert keys.signing().kid == first
    wait(minutes=10)
    assert keys.signing().kid == second
    wait(minutes=10)
    assert keys.rotate(log.COMMAND_LINE) == keys.signing()

    before = published(client)
    call_command("rotatekeys", revoke=True, stdout=said)
    assert not set(before) & set(published(client))
    assert {event.subject for event in world.events("key.revoked")} == set(before)


def test_a_restore_does_not_bring_back_a_key_that_may_have_been_revoked(world, client):
    before = published(client)
    revoke_access.end_all()
    assert not set(before) & set(published(client))


@pytest.mark.parametrize("lost", ["encryption.key", "secret.key"])
def test_accepting_a_new_encryption_key_withdraws_the_keys_it_cannot_read(world, client, lost):
    before = set(published(client))
    key_check.check()
    KeyPrint.objects.filter(name=lost).update(value="of the key that was lost")
    call_command("acceptkeys", stdout=StringIO())
    assert before & set(published(client)) == (set() if lost == "encryption.key" else before)


def test_private_keys_are_encrypted_and_without_one_nothing_is_sent(shop, client, settings):
    for key in client.get("/.well-known/jwks.json").json()["keys"]:
        assert set(key) == {"kty", "crv", "x", "y", "kid", "use", "alg"}
    assert "PRIVATE KEY" not in str(list(SigningKey.objects.values()))
    SigningKey.objects.update(encrypted_private_key="written with another key")
    version = Tool.objects.get(name="get_order").live
    assert (
        "cannot be decrypted" in execute.run(version, shop.customer, {"order_id": "A-1"}, "").error
    )
    assert shop.service.ledger == []


def test_workers_that_start_together_agree_on_the_key(world):
    def signing(_):
        try:
            return keys.signing().kid
        finally:
            connections.close_all()

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(signing, range(4)))) == 1
    assert SigningKey.objects.count() == 2
