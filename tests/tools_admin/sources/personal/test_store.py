import json
from base64 import b64decode

import pytest
from cryptography.fernet import Fernet
from django.apps import apps
from django.core.exceptions import PermissionDenied

from agentsite.accounts import erase_person
from agentsite.backups import revoke_access
from agentsite.console.changes import removal
from audit import log
from audit.models import Event
from tests.support.scripted import calls, say
from tests.support.service import Answer
from tools_admin.exceptions import CannotConnect
from tools_admin.models import Authorization, Credential
from tools_admin.sources.personal import flow, store

TOKEN = "pat-0123456789"


def test_no_token_is_in_any_table_prompt_or_log(world, connected, caplog):
    caplog.set_level("DEBUG")
    connected.age()
    world.turn(calls(("get_order", {"order_id": "A-1"})), say("Done."))
    assert world.statuses == ["done"]
    rows = [list(model.objects.values()) for model in apps.get_models()]
    everything = str(rows) + json.dumps(world.model.requests) + caplog.text
    assert len(connected.provider.issued) == 4
    assert [one for one in connected.provider.issued if one in everything] == []


def test_a_credential_goes_only_where_it_was_given_for(world, shop):
    auth, url = shop.provider.auth, shop.provider.url
    for change in [
        {"base_url": f"{url}/other"},
        {"auth": auth | {"token_url": f"{url}/other"}},
        {"auth": auth | {"client_id": "other"}},
        {"auth": auth | {"scope": "more"}},
        {"auth": {"type": "user_token"}},
    ]:
        shop.set()
        shop.connect()
        shop.age()
        shop.set(**change)
        world.service.ledger.clear()
        assert "not connected" in shop.read().error
        assert world.service.ledger == []
        assert [account.works for account in store.of_user(shop.user)] == [False]


def test_a_new_client_secret_keeps_connections(connected):
    connected.set(auth=connected.provider.auth | {"client_secret": "client-secret-2"})
    connected.age()
    assert connected.read().status == "done"
    [asked] = connected.provider.refreshes
    assert b64decode(asked.headers["Authorization"].split()[1]) == b"app:client-secret-2"


def test_disconnecting_revokes_and_is_recorded(world, connected):
    user, source, provider = connected.user, connected.source, connected.provider
    with pytest.raises(PermissionDenied):
        store.disconnect(world.approver, user, source)
    for _click in range(2):
        assert store.disconnect(user, user, source)
    assert (provider.access_tokens, provider.refresh_tokens, store.of_user(user)) == ({}, {}, [])
    assert len(world.events("account.disconnected")) == 1

    connected.connect()
    provider.answers["/revoke"] = Answer({}, 503)
    assert not store.disconnect(user, user, source)
    assert connected.must_connect
    assert len(world.events("account.not_revoked")) == 1


def test_erasing_a_person_revokes_their_tokens(connected):
    connected.begin()
    erase_person.erase(log.COMMAND_LINE, connected.user)
    assert connected.provider.refresh_tokens == {}
    assert not Credential.objects.exists()
    assert not Authorization.objects.exists()
    events = Event.objects.filter(kind__startswith="account.")
    assert {event.user for event in events} == {f"(erased {connected.user.pk})"}


def test_a_restore_makes_everyone_connect_again(connected):
    begun = connected.begin()
    assert revoke_access.end_all()["connections"] == 1
    assert connected.must_connect
    with pytest.raises(CannotConnect, match="expired"):
        flow.finish(connected.user, *begun)


def test_after_the_key_is_lost_a_person_connects_again(connected, settings):
    settings.AGENTSITE_ENCRYPTION_KEY = Fernet.generate_key().decode()
    assert connected.must_connect
    connected.set()
    assert connected.must_connect
    connected.connect()
    assert connected.read().status == "done"


def test_a_personal_token_goes_in_the_header_that_the_source_names(world, shop):
    with pytest.raises(CannotConnect, match="not connected in this way"):
        store.save_token(shop.user, shop.source, TOKEN)
    world.service.answer = lambda request: {"echo": TOKEN}
    for keys, header, value in [
        ({}, "Authorization", f"Bearer {TOKEN}"),
        ({"scheme": "token"}, "Authorization", f"token {TOKEN}"),
        ({"header": "Private-Token"}, "Private-Token", TOKEN),
    ]:
        shop.set(auth={"type": "user_token", **keys})
        store.save_token(shop.user, shop.source, f" {TOKEN}\n")
        assert shop.read().value == {"echo": "[hidden]"}
        assert world.service.ledger[-1].headers[header] == value
    assert "Authorization" not in world.service.ledger[-1].headers


@pytest.mark.parametrize("pasted", ["\u200b%s\r\n", '"%s"', "Bearer %s", "authorization: token %s"])
def test_what_is_copied_with_a_token_is_dropped(pasted):
    assert store.as_meant(pasted % TOKEN) == TOKEN


@pytest.mark.parametrize("pasted", [" ", "a b", "a\r\nX-Admin: 1", "токен", "a\0", "a" * 8001])
def test_what_cannot_be_a_header_is_refused(pasted):
    with pytest.raises(CannotConnect):
        store.as_meant(pasted)


@pytest.mark.parametrize("is_in_time", [True, False])
def test_removing_a_source_revokes_its_tokens_or_records_whose_it_did_not(
    world, connected, monkeypatch, is_in_time
):
    if not is_in_time:
        monkeypatch.setattr(store, "REVOKING_SECONDS", -1)
    source = connected.source
    removal.remove(log.COMMAND_LINE, source, removal.digest_of(removal.dependants(source)))
    left = list(connected.provider.refresh_tokens.values())
    recorded = [event.user for event in world.events("account.not_revoked")]
    assert left == recorded == ([] if is_in_time else ["customer"])
    assert not Credential.objects.exists()
