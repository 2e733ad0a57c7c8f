"""Events between their commit and their seal."""

import threading
from contextlib import contextmanager

import pytest
from django.db import connection, transaction
from django.test import Client
from django.urls import reverse

from agentsite.accounts import password_links, tokens
from audit import chain, export, log, sealer
from audit.lib.fields import FIRST_TEMPORARY
from audit.models import Event, Head
from tools_admin.access import people
from tools_admin.lib import threads

pytestmark = pytest.mark.django_db(transaction=True)
on_postgresql = pytest.mark.skipif(connection.vendor == "sqlite", reason="SQLite has one writer")


def write(*subjects):
    for subject in subjects:
        log.record("test", log.SYSTEM, subject)


def subjects():
    return list(Event.objects.order_by("number").values_list("subject", flat=True))


def rejected():
    return list(Event.objects.filter(seal=sealer.REJECTED).values_list("subject", flat=True))


@contextmanager
def held_open(opening, *recorded):
    """Another thread is in this transaction, and has written these events in it."""
    is_open, may_end = threading.Event(), threading.Event()

    def hold():
        with opening():
            write(*recorded)
            subjects()
            is_open.set()
            may_end.wait(60)

    holder = threads.in_background(hold)
    assert is_open.wait(20)
    try:
        yield
    finally:
        may_end.set()
        holder.result(20)


def test_events_are_seen_at_once_and_keep_their_order_when_sealed():
    write("a", "b")
    sealer.seal()
    with log.locked():
        write(*(many := [str(n) for n in range(2 * sealer.BATCH + 1)]))
    write("z")
    assert subjects() == ["a", "b", *many, "z"]

    sealer.seal()

    assert not sealer.unsealed().exists()
    assert subjects() == ["a", "b", *many, "z"]
    assert chain.verify()[0] == len(many) + 3


def test_an_export_has_what_was_just_committed_under_its_lasting_number():
    write("a")
    assert '"number": 1,' in "".join(export.json_lines(Event.objects.all()))


def test_sealing_nothing_takes_one_query(django_assert_num_queries):
    write("a")
    sealer.seal()
    with django_assert_num_queries(1):
        sealer.seal()


def test_each_of_many_sealers_returns_with_its_own_event_sealed():
    def work(name):
        for _ in range(10):
            write(name)
            sealer.seal()
            assert not sealer.unsealed().filter(subject=name).exists()

    for worker in [threads.in_background(lambda n=n: work(n)) for n in "abcde"]:
        worker.result(60)
    assert chain.verify()[0] == 50


def copy_of(event, **changes):
    return Event.objects.create(**{**Event.objects.values().get(pk=event.pk), **changes})


def in_sql(change):
    with connection.cursor() as cursor:
        cursor.execute(f"UPDATE audit_event SET {change} WHERE subject = 'b'")


@pytest.mark.parametrize(
    "tamper",
    [
        lambda b: in_sql("actor = 'someone'"),
        lambda b: in_sql("nonce = NULL"),
        lambda b: in_sql("at = 'infinity'"),
        lambda b: copy_of(b, number=FIRST_TEMPORARY * 2),
        lambda b: copy_of(b, number=FIRST_TEMPORARY - 1, nonce=1),
        lambda b: (sealer.seal(), b.save()),
    ],
    ids=["altered", "no nonce", "unreadable", "copied", "forged", "replayed later"],
)
def test_a_false_event_is_not_sealed_and_holds_up_no_other(tamper):
    write("a", "b", "c")
    tamper(Event.objects.get(subject="b"))
    sealer.seal()
    write("d")
    sealer.seal()

    assert rejected() == ["b"]
    assert not sealer.unsealed().exists()
    with pytest.raises(chain.Altered, match=r"forged, altered or replayed|cannot be read"):
        chain.verify()
    with connection.cursor() as cursor:
        cursor.execute("DELETE FROM audit_event WHERE seal = 'rejected'")
    with pytest.raises(chain.Altered, match="is missing"):
        chain.verify()


def test_a_forged_row_under_the_next_number_holds_up_no_other():
    write("a", "b")
    copy_of(Event.objects.get(subject="b"), number=1)
    sealer.seal()
    assert not sealer.unsealed().exists()
    with pytest.raises(chain.Altered, match="event 1 was altered"):
        chain.verify()


def test_a_replay_is_found_even_if_the_original_was_hidden_while_it_was_sealed():
    write("a")
    copy = Event.objects.get()
    sealer.seal()
    Event.objects.update(nonce=None)
    copy.save()
    sealer.seal()
    Event.objects.update(nonce=copy.nonce)
    with pytest.raises(chain.Altered, match="event 1 was replayed"):
        chain.verify()


def test_sealing_does_not_mend_a_log_whose_tail_and_head_were_removed():
    write("a", "b", "c")
    sealer.seal()
    Event.objects.filter(number=3).delete()
    Head.objects.all().delete()
    write("d")
    with pytest.raises(chain.Altered, match="event 3 was altered"):
        chain.verify()


@on_postgresql
@pytest.mark.parametrize("opening", [transaction.atomic, log.exclusive])
def test_an_open_transaction_delays_no_writer_and_no_sealing(opening):
    with held_open(opening, "slow"):
        threads.in_background(lambda: (write("quick"), sealer.seal())).result(10)
        assert chain.verify()[0] == 1
    # Its temporary number is the lower one, and it is sealed all the same.
    assert chain.verify()[0] == 2
    assert subjects() == ["quick", "slow"]


@on_postgresql
def test_administrators_take_turns():
    def change():
        with log.exclusive():
            write("second")

    with held_open(log.exclusive, "first"):
        waiting = threads.in_background(change)
        with pytest.raises(TimeoutError):
            waiting.result(0.3)
    waiting.result(10)
    assert subjects() == ["first", "second"]


@on_postgresql
def test_nothing_that_a_user_does_with_their_account_waits_for_an_administrator():
    def use_an_account():
        user = people.save_user(log.SYSTEM, "ann", groups=["customers"])
        user.set_password("a long password")
        user.save()
        browser = Client()
        browser.post(reverse("sign_in"), {"username": "ann", "password": "a long password"})
        tokens.issue(user, user)
        password_links.password_link(user)
        tokens.revoke_all(user, user)

    with held_open(log.exclusive, "import"):
        threads.in_background(use_an_account).result(30)
    kinds = set(Event.objects.values_list("kind", flat=True))
    assert {"user.created", "sign_in.done", "token.issued", "token.revoked"} <= kinds
