"""Explicit SQL reads and writes what the ORM does."""

from datetime import datetime, timedelta, timezone
from decimal import Decimal

import pytest
from django.db import DatabaseError, transaction

from audit.lib import instances
from audit.lib.text import from_json
from chat.models import Budget, Call, Conversation, Message, Turn
from tests.support.scripted import calls, say
from tools_admin.models import AgentVersion, LanguageModel, Source, ToolVersion, User

READ = [Conversation, Turn, Message, Call, User, Source, ToolVersion, AgentVersion]
READ += [Budget, LanguageModel]


def typed_values(row):
    return [(type(value), value) for value in map(vars(row).get, columns_of(row))]


def columns_of(row):
    return [field.attname for field in row._meta.concrete_fields]


@pytest.fixture
def call(world):
    world.turn(calls(("get_order", {"order_id": "A-1"})), say("It is on its way."))
    return Call.objects.get()


def test_it_reads_what_the_orm_reads(world, call):
    world.add_model("priced", world.model.url, input_price=Decimal("0.123456"))
    for model in READ:
        expected = list(model.objects.order_by("pk"))
        assert expected
        found = instances.select(model, "ORDER BY id")
        assert list(map(typed_values, found)) == list(map(typed_values, expected))


@pytest.mark.parametrize("microsecond", [0, 7])
def test_the_orm_finds_what_it_writes(call, microsecond):
    moment = datetime(2031, 1, 1, 1, 30, 0, microsecond, timezone(timedelta(hours=5, minutes=45)))
    given = {"ended_at": moment, "error": "100%s of 'it'; %(x)s ?", "lease": None, "is_read": False}
    given["arguments"] = from_json('{"z": 90071992547409.93, "a": ["é"]}')
    vars(call).update(given)
    instances.save(call)
    assert typed_values(Call.objects.get(**given)) == typed_values(call)


def test_a_new_instance_has_the_defaults_of_its_class_and_shares_none():
    one, other = instances.new(Call, name="x"), instances.new(Call)
    one.arguments["changed"] = True
    assert other.pk != one.pk
    assert typed_values(other) == typed_values(Call(other.pk))


def test_an_update_leaves_a_row_that_does_not_match(call):
    assert not instances.update(Call, {"name": "other"}, id=call.pk, lease=None)
    assert instances.update(Call, {"name": "other"}, id=call.pk, expires_at=None) == 1


def test_saving_what_was_deleted_fails(call):
    Call.objects.all().delete()
    with pytest.raises(DatabaseError), transaction.atomic():
        instances.save(call, ["name"])
