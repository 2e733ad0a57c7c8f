import threading
from concurrent.futures import wait
from datetime import timedelta

import pytest
from django.db import OperationalError, connection
from django.utils import timezone

from tests.support.service import Answer
from tools_admin.lib import threads
from tools_admin.models import Credential
from tools_admin.sources.personal import refresh, sending, store

ORDER = "/orders/A-1"


def race(shop, monkeypatch, answer, racers=8):
    """The provider answers only when all but one of them are waiting for that one."""
    waiting, usual = threading.Semaphore(0), refresh.wait_for_holder

    def slowly(request):
        assert all(waiting.acquire(timeout=8) for _ in range(racers - 1))
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:  # It fails if the holder has kept the row locked.
                cursor.execute("SELECT 1 FROM tools_admin_credential FOR UPDATE NOWAIT")
            connection.close()
        return answer(request)

    monkeypatch.setattr(refresh, "wait_for_holder", lambda row: waiting.release() or usual(row))
    shop.provider.answers["/token"] = slowly
    results = wait([threads.in_background(shop.read) for _ in range(racers)], 60).done
    del shop.provider.answers["/token"]
    return [one.result().status for one in results]


def test_racing_workers_refresh_once(world, connected, monkeypatch):
    provider = connected.provider
    connected.age()
    assert race(connected, monkeypatch, provider.token) == ["done"] * 8
    assert len(provider.refreshes) == 1
    provider.access_tokens.clear()
    assert race(connected, monkeypatch, provider.token) == ["done"] * 8
    assert len(provider.refreshes) == 2
    connected.age()
    assert race(connected, monkeypatch, lambda _: Answer({}, 503)) == ["failed"] * 8
    assert len(provider.refreshes) == 3
    assert connected.read().status == "done"


def test_the_lease_of_a_worker_that_died_lapses(connected):
    connected.age()
    Credential.objects.update(lease_until=timezone.now() + timedelta(seconds=0.1))
    assert connected.read().status == "done"
    assert Credential.objects.get().lease_until is None


def test_an_outage_or_a_wrong_client_secret_loses_no_connection(connected):
    for answer in [
        Answer({"error": "invalid_grant"}, 500),
        Answer({}, 429),
        Answer(b"Blocked", 403),
        Answer({"error": "invalid_client"}, 400),
        Answer({"error": "unauthorized_client"}, 401),
    ]:
        connected.provider.answers["/token"] = answer
        connected.age(renew_at=1, expires_at=None)
        assert connected.read().status == "done"
        connected.age()
        assert "token endpoint" in connected.read().error
        assert not connected.must_connect


def failing(begins, times):
    """For `execute_wrapper`: the database is away for this many statements of a kind."""
    left = iter(range(times))

    def run(execute, sql, *more):
        is_meant = sql.startswith(begins) and "tools_admin_credential" in sql
        if is_meant and next(left, None) is not None:
            raise OperationalError("The database is away.")
        return execute(sql, *more)

    return run


def test_new_tokens_wait_for_the_database_since_the_old_ones_are_spent(connected):
    connected.age()
    saving = 'UPDATE "tools_admin_credential" SET "encrypted_values"'
    with connection.execute_wrapper(failing(saving, times=2)):
        assert connected.write().status == "done"
    connected.age()
    assert connected.write().status == "done"
    assert len(connected.provider.refreshes) == 2


@pytest.mark.parametrize(("statement", "refused"), [("SELECT", 0), ("UPDATE", 1)])
def test_a_change_whose_token_cannot_be_read_is_not_in_doubt(connected, statement, refused):
    connected.provider.access_tokens.clear()
    with connection.execute_wrapper(failing(statement, times=1)):
        result = connected.write()
    assert (result.status, result.error) == ("failed", sending.NO_DATABASE)
    assert len(connected.provider.asked("/notes")) == refused
    assert connected.write().status == "done"


def test_a_grant_that_has_ended_is_lost(world, shop):
    for answer in [
        Answer({"error": "invalid_grant"}, 400),
        Answer({"error": "unauthorized_client"}, 400),
        Answer({"error": "bad_refresh_token"}),
    ]:
        shop.connect()
        shop.age()
        shop.provider.answers["/token"] = answer
        assert shop.read().error == sending.NOT_CONNECTED
        assert shop.must_connect
        shop.provider.answers.clear()
    assert [event.user for event in world.events("account.lost")] == ["customer"] * 3
    assert shop.provider.asked(ORDER) == []


def test_a_refresh_token_that_is_not_rotated_is_kept(connected):
    provider = connected.provider
    provider.answers["/token"] = {"access_token": provider.issued[0]}
    for _ in range(2):
        connected.age()
        assert connected.read().status == "done"
    assert [one.body["refresh_token"] for one in provider.refreshes] == [provider.issued[1:]] * 2


def test_a_token_that_cannot_be_refreshed_serves_until_it_expires(connected):
    connected.age(refresh_token="", renew_at=1)
    assert connected.read().status == "done"
    connected.age()
    assert connected.must_connect


def test_disconnecting_during_a_refresh_leaves_nothing_alive(connected):
    provider, user = connected.provider, connected.user

    def overtaken(request):
        answer = provider.token(request)
        threads.in_background(store.disconnect, user, user, connected.source).result()
        return answer

    connected.age()
    provider.answers["/token"] = overtaken
    assert connected.read().error == sending.NOT_CONNECTED
    assert (provider.access_tokens, provider.refresh_tokens) == ({}, {})


def test_after_a_401_a_call_is_sent_again_with_the_new_token_and_the_same_key(connected):
    provider = connected.provider
    for run in [connected.read, connected.read, connected.write]:
        provider.access_tokens.clear()
        assert run().status == "done"
    refused, taken = (one.headers["Idempotency-Key"] for one in provider.asked("/notes"))
    assert (refused, len(provider.refreshes)) == (taken, 3)


def test_a_401_about_one_operation_asks_to_connect_only_once(connected):
    connected.provider.answers |= {ORDER: Answer({}, 401), "/notes": Answer({}, 401)}
    assert connected.read().error == sending.NOT_CONNECTED
    connected.connect()
    assert connected.write().error == sending.NOT_CONNECTED
    assert len(connected.provider.asked("/notes")) == 2
    connected.connect()
    Credential.objects.update(connected_at=timezone.now() - timedelta(days=1))
    assert "connecting again has not helped" in connected.read().error
    assert not connected.must_connect
    connected.provider.refresh_tokens.clear()
    assert connected.read().error == sending.NOT_CONNECTED


def test_a_refused_personal_token_is_asked_for_again_but_not_in_a_loop(shop):
    shop.set(auth={"type": "user_token", "header": "X-Key"})
    store.save_token(shop.user, shop.source, "mistyped")
    assert shop.write().error == sending.NOT_CONNECTED
    assert shop.must_connect
    store.save_token(shop.user, shop.source, "too-weak")
    assert "connecting again has not helped" in shop.write().error
    assert not shop.must_connect
    Credential.objects.update(connected_at=timezone.now() - sending.STILL_NEW)
    assert shop.write().error == sending.NOT_CONNECTED
