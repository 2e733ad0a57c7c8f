"""A source's limit on concurrent calls."""

from datetime import timedelta

import pytest
from django.utils import timezone

from tests.support import catalogs, mcp_program
from tests.support.waiting import until
from tools_admin import execute
from tools_admin.lib import threads
from tools_admin.models import Place, Source, Tool
from tools_admin.sources.places import BUSY, Holder
from tools_admin.sources.questions import Answer


def limited(world, **changes):
    catalog = catalogs.shop(world.service.url, get_order=changes)
    catalog["sources"][0]["max_concurrent_calls"] = 1
    world.import_catalog(catalog)
    return Tool.objects.select_related("published__source").get(name="get_order").published


def test_the_key_is_written_only_when_set(world):
    assert "max_concurrent_calls" not in Source.objects.get().config


def test_a_call_that_finds_no_place_in_time_is_never_sent(world):
    version = limited(world, timeout=0.2)
    assert Holder(version.source_id, world.approver.pk, 1, 30).take()
    result = execute.run(version, world.customer, {"order_id": "A-1"}, "key")
    assert (result.status, result.error, world.service.ledger) == ("failed", BUSY, [])
    assert Place.objects.count() == 1


def test_a_call_waits_for_a_place_and_gives_it_back(world):
    version = limited(world)
    other = Holder(version.source_id, world.approver.pk, 1, 30)
    assert other.take()
    running = threads.in_background(execute.run, version, world.customer, {"order_id": "A"}, "key")
    until(lambda: Place.objects.count() == 2)
    assert world.service.ledger == []
    other.leave()
    assert (running.result().status, Place.objects.count()) == ("done", 0)


@pytest.mark.django_db(transaction=True)
def test_a_free_place_goes_to_another_user_before_one_who_has_many_calls():
    many, newcomer = [Holder(1, 1, 1, 30) for _ in range(3)], Holder(1, 2, 1, 30)
    assert [one.take() for one in [*many, newcomer]] == [True, False, False, False]
    many[0].leave()
    assert (many[1].take(), newcomer.take()) == (False, True)


@pytest.mark.django_db(transaction=True)
def test_the_last_place_is_kept_for_a_user_who_has_none():
    calls = [Holder(1, user, 3, 30) for user in (1, 1, 1, 2, 3)]
    assert [one.take() for one in calls] == [True, True, False, True, False]
    calls[0].leave()
    assert (calls[2].take(), calls[4].take()) == (False, True)
    calls[3].leave()
    assert not calls[2].take()
    calls[4].leave()
    assert calls[2].take()


@pytest.mark.django_db(transaction=True)
def test_the_place_of_a_hung_call_or_a_dead_worker_lapses():
    assert Holder(1, 1, 1, 30).take()
    Place.objects.update(until=timezone.now() - timedelta(seconds=1))
    assert Holder(1, 2, 1, 30).take()
    assert Place.objects.count() == 1


def test_a_call_has_no_place_while_a_person_answers(world):
    def ask(question):
        return Answer("accept", {"name": f"{Place.objects.count()} taken"})

    source = {"name": "desk", "kind": "mcp", "command": mcp_program.COMMAND}
    entry = {"name": "ask", "source": "desk", "remote": "ask", "description": "Asks."}
    world.import_catalog({"sources": [source | {"max_concurrent_calls": 1}], "tools": [entry]})
    version = Tool.objects.get(name="ask").published
    result = execute.run(version, world.customer, {"text": "Who?"}, "key", ask=ask)
    assert result.value["content"] == {"name": "0 taken"}
