import pytest
from django.db import DatabaseError
from django.db.backends import utils
from django.utils import timezone

from audit import log
from audit.lib import prepared
from audit.models import Event
from chat.models import Call, Conversation
from chat.rendering.timeline import Timeline
from tests.support.scripted import calls, say
from tools_admin.lib import threads

LOOK = calls(("get_order", {"order_id": "A-1"}), ("get_order", {"order_id": "A-2"}))


def test_a_prepared_query_gives_what_the_queryset_does(world):
    world.turn(LOOK, say("Ok"))

    def build(conversation, now, name):
        found = Call.objects.filter(conversation=conversation, created_at__lte=now, name=name)
        return found.select_related("version__source").defer("result")

    def fields(call):
        rows = [call, call.version, call.version.source]
        return [{key: one for key, one in vars(row).items() if key != "_state"} for row in rows]

    query, arguments = prepared.query(build), [world.conversation.pk, timezone.now()]
    expected = list(map(fields, build(*arguments, "get_order")))
    assert (len(expected), list(map(fields, query(*arguments, "get_order")))) == (2, expected)
    assert len(query(*arguments, "get_order", most=1)) == 1
    assert query(*arguments, "' OR ''='%s") == []


def test_saving_leaves_unloaded_fields_alone_and_never_brings_a_row_back(world):
    partly = Conversation.objects.only("title").get()
    Conversation.objects.update(rewinds=3)
    partly.title = "New"
    partly.save()
    assert list(Conversation.objects.values_list("title", "rewinds")) == [("New", 3)]
    Conversation.objects.all().delete()
    with pytest.raises(DatabaseError, match="no longer there"):
        partly.save()


def test_the_hot_paths_make_this_many_queries(world, monkeypatch):
    """Counted on every thread, since tools have their own. SQLite's BEGINs are left out."""
    made, execute = [], utils.CursorWrapper._execute
    monkeypatch.setattr(
        utils.CursorWrapper, "_execute", lambda *a: made.append(a[1]) or execute(*a)
    )

    def count(work, *arguments):
        made.clear()
        work(*arguments)
        return sum(not sql.startswith("BEGIN") for sql in made)

    world.turn(LOOK, say("Ok"))
    page = Timeline(0)
    page.refresh(world.conversation)
    world.model.script(LOOK, say("Ok"), calls(("refund", {"order_id": "A-1", "amount": 5})))
    counts = {
        "send": count(world.send),
        "standard turn": count(world.work),
        "page update": count(page.refresh, world.conversation),
    }
    world.turn()
    counts["approve"] = count(world.approve)
    assert counts == {"send": 15, "standard turn": 124, "page update": 4, "approve": 28}


def test_a_half_read_query_does_not_keep_the_next_user_of_its_connection_in_the_past(world):
    kept = []

    def begin_reading():
        kept.append(Event.objects.iterator(chunk_size=1))
        next(kept[0])

    threads.in_background(begin_reading).result()
    log.record("test.noted", log.SYSTEM, "")
    assert threads.in_background(Event.objects.count).result() == Event.objects.count()
