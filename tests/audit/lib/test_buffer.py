"""What a transaction has recorded and not yet written."""

from contextlib import contextmanager, suppress
from uuid import uuid4

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from audit import chain, log, model_requests
from audit.models import Event, Payload, Secret

pytestmark = pytest.mark.django_db(transaction=True)
CONVERSATION = uuid4()


def say(text):
    log.record("message.sent", log.SYSTEM, "", {"text": text}, conversation=CONVERSATION)


def ask(*texts):
    stored = model_requests.store(CONVERSATION, {"messages": [{"content": one} for one in texts]})
    log.record("model.asked", log.SYSTEM, "", stored, conversation=CONVERSATION)


def said():
    events = Event.objects.filter(kind="message.sent").order_by("number")
    return [event.details["text"] for event in events]


def asked():
    bodies = map(model_requests.body_of, Event.objects.filter(kind="model.asked").order_by("pk"))
    return [[message["content"] for message in body["messages"]] for body in bodies]


@contextmanager
def rolled_back():
    with suppress(ZeroDivisionError), transaction.atomic():
        yield
        raise ZeroDivisionError


def test_a_conversation_reads_its_secrets_once_and_writes_each_table_once():
    with CaptureQueriesContext(connection) as queries, log.transaction_of(CONVERSATION):
        say("a")
        say("b")
        ask("a", "b")
        say("c")
    statements = [part for one in queries for part in one["sql"].split("; ")]
    assert len([one for one in statements if "audit_" in one]) == 5
    assert said() == ["a", "b", "c"]
    assert asked() == [["a", "b"]]


@pytest.mark.parametrize("is_read_meanwhile", [False, True])
def test_a_savepoint_takes_back_its_own_events_and_no_others(is_read_meanwhile):
    with log.transaction_of(CONVERSATION):
        say("before")
        with rolled_back():
            say("undone")
            if is_read_meanwhile:
                assert said() == ["before", "undone"]
        with transaction.atomic():
            say("kept")
        say("after")
    assert said() == ["before", "kept", "after"]
    assert chain.verify()[0] == 3


def test_a_failed_transaction_leaves_nothing_for_the_next():
    with rolled_back(), log.transaction_of(CONVERSATION):
        say("undone")
    with suppress(KeyError), log.transaction_of(CONVERSATION):
        say("failed")
        raise KeyError
    say("next")
    assert said() == ["next"]


def test_what_is_not_yet_written_is_masked_too():
    with log.transaction_of(CONVERSATION):
        say("It is hunter22")
        ask("It is hunter22")
        log.note_sensitive(CONVERSATION, {"password": "hunter22"})
        say("Still hunter22")
        ask("It is hunter22", "Still hunter22")
    assert not Payload.objects.filter(body__contains="hunter22").exists()
    assert said() == ["It is [masked]", "Still [masked]"]
    assert asked() == [["It is [masked]"], ["It is [masked]", "Still [masked]"]]
    first = Event.objects.order_by("number").first()
    assert Event.objects.get(kind="audit.masked").details["events_at"] == [first.at.isoformat()]
    chain.verify()


def test_a_secret_that_was_rolled_back_is_learnt_again():
    with log.transaction_of(CONVERSATION):
        with rolled_back():
            log.note_sensitive(CONVERSATION, {"password": "hunter22"})
        log.note_sensitive(CONVERSATION, {"password": "hunter22"})
    assert Secret.objects.count() == 1


def test_two_requests_in_one_transaction_keep_their_own_messages():
    with log.transaction_of(CONVERSATION):
        ask("a")
        ask("b", "a")
    assert asked() == [["a"], ["b", "a"]]


def test_a_new_secret_is_masked_in_messages_that_were_stored_before():
    log.note_sensitive(CONVERSATION, {"pin": "first-secret"})
    ask("first-secret, second-secret")
    log.note_sensitive(CONVERSATION, {"pin": "second-secret"})
    ask("first-secret, second-secret")
    assert asked() == [["[masked], [masked]"]] * 2
