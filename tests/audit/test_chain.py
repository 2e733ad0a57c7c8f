import threading

import pytest
from django.db import transaction

from audit import chain, log, sealer
from audit.models import Event, Head, Payload
from tools_admin.lib import threads

pytestmark = pytest.mark.django_db(transaction=True)


def write(count):
    for number in range(count):
        log.record("test", log.SYSTEM, "subject", {"number": number})
        sealer.seal()


def test_concurrent_writers_make_one_unbroken_chain():
    together = threading.Barrier(6, timeout=10)
    writers = [threads.in_background(lambda: (together.wait(), write(10))) for _ in range(6)]
    for writer in writers:
        writer.result(60)
    assert chain.verify()[0] == 60


def test_an_event_shares_the_fate_of_its_transaction():
    with transaction.atomic():
        write(1)
        transaction.set_rollback(True)
    write(2)
    assert chain.verify()[0] == 2


def cut_the_tail_and_mend_the_head():
    Event.objects.filter(number__gt=3).delete()
    Head.objects.update(number=3, link=Event.objects.get(number=3).seal)


@pytest.mark.parametrize(
    ("tamper", "message"),
    [
        (lambda: Event.objects.filter(number=2).update(actor="someone"), "event 2 was altered"),
        (lambda: Event.objects.filter(number=3).delete(), "event 3 is missing"),
        (lambda: Event.objects.filter(number=5).delete(), "event 5 is missing"),
        (lambda: Payload.objects.filter(event=4).update(body="{}"), "event 4 were altered"),
        (lambda: Payload.objects.filter(event=2).update(amendment="0"), "event 2 were altered"),
        (lambda: Payload.objects.filter(event=2).delete(), "event 2 were altered or removed"),
        (lambda: (Event.objects.all().delete(), Head.objects.all().delete()), "event 1 is missing"),
        (cut_the_tail_and_mend_the_head, "event 4 is missing"),
        (lambda: (cut_the_tail_and_mend_the_head(), write(1)), "event 4 was altered"),
    ],
)
def test_verify_names_the_first_event_that_is_wrong(tamper, message):
    write(5)
    tamper()
    with pytest.raises(chain.Altered, match=message):
        chain.verify()


def test_a_noted_head_shows_a_rollback_to_an_older_backup():
    write(3)
    backup = Head.objects.get()
    write(2)
    noted = chain.verify()
    write(1)
    assert chain.verify(noted)[0] == 6

    Event.objects.filter(number__gt=3).delete()
    backup.save()
    assert chain.verify()[0] == 3
    with pytest.raises(chain.Altered, match="event 4 is missing"):
        chain.verify(noted)
    write(3)
    with pytest.raises(chain.Altered, match="event 5 is not the one that was noted"):
        chain.verify(noted)


def test_the_chain_verifies_only_under_its_key(settings):
    write(1)
    settings.AGENTSITE_AUDIT_KEY = "another"
    with pytest.raises(chain.Altered, match="event 1 was altered, or the audit key has changed"):
        chain.verify()
