"""An import holds no lock while it works, and is saved whole or not at all."""

from itertools import count

import pytest
from django.contrib.auth.models import Group
from django.db import connection

from agentsite.accounts.pseudonyms import Identity
from audit import log
from audit.models import Event
from tests.support import catalogs
from tools_admin.access import people
from tools_admin.catalog import export, plans, versions
from tools_admin.definitions import checks
from tools_admin.exceptions import Outdated
from tools_admin.lib import threads
from tools_admin.models import Tool, ToolVersion


class Killed(BaseException):
    pass


def bigger(world, size=3):
    catalog = catalogs.shop(world.service.url, refund={"description": "Pays back."})
    new = [catalogs.tool(f"new{n}", "read", "GET", f"/{n}") for n in range(size)]
    catalog["tools"] += [tool | {"grants": ["group:buyers", "user:customer"]} for tool in new]
    catalog["agents"][0]["tools"].append("new0")
    return catalog


def while_checking(monkeypatch, act):
    checked = checks.checked
    monkeypatch.setattr(checks, "checked", lambda tool: (act(tool), checked(tool))[1])


def test_tools_are_checked_outside_any_transaction(world, monkeypatch):
    inside = []
    while_checking(monkeypatch, lambda tool: inside.append(connection.in_atomic_block))
    world.import_catalog(bigger(world))
    assert inside == [False] * 8


def test_an_import_that_stops_at_any_write_leaves_nothing(world):
    def state():
        return export.content(), ToolVersion.objects.count(), Event.objects.count()

    def stop(execute, sql, *rest):
        if sql.startswith(("INSERT", "UPDATE", "DELETE")) and next(writes) == fatal:
            raise Killed
        return execute(sql, *rest)

    before = state()
    for fatal in count():
        writes = count()
        try:
            with connection.execute_wrapper(stop):
                world.import_catalog(bigger(world))
            break
        except Killed:
            assert state() == before, fatal
    assert fatal > 5
    assert Tool.objects.count() == 8


def test_a_change_made_meanwhile_is_not_undone(world, monkeypatch):
    def switch_off(tool):
        Tool.objects.filter(name="refund").update(enabled=False)

    while_checking(monkeypatch, switch_off)
    catalog = bigger(world)
    world.import_catalog(catalog)
    refund = Tool.objects.get(name="refund")
    assert (refund.enabled, refund.live.definition.description) == (False, "Pays back.")


@pytest.mark.skipif(connection.vendor == "sqlite", reason="It has one writer at a time.")
@pytest.mark.parametrize("name", ["couriers", "buyers"])
def test_a_group_made_while_an_import_is_saved_is_no_obstacle(world, name):
    def make_group(execute, sql, *rest):
        if sql.startswith('INSERT INTO "auth_group"'):
            threads.in_background(people.group_named, log.SYSTEM, name).result(10)
        return execute(sql, *rest)

    with connection.execute_wrapper(make_group):
        world.import_catalog(bigger(world))
    assert Group.objects.filter(name__in=["buyers", name]).count() == len({"buyers", name})
    assert Tool.objects.get(name="new0").groups.get().name == "buyers"


def test_an_import_gives_up_when_the_catalog_never_stays_still(world, monkeypatch):
    numbers = count()
    while_checking(monkeypatch, lambda _: world.add_user("someone", f"group{next(numbers)}"))
    with pytest.raises(Outdated, match="nothing was imported"):
        world.import_catalog(bigger(world))
    assert Tool.objects.count() == 5


def test_a_big_import_records_each_change_too(world, monkeypatch):
    monkeypatch.setattr(plans, "BATCH", 5)
    world.import_catalog(bigger(world, 4))
    held = [one for event in world.events("catalog.imported") for one in event.details["changes"]]
    assert len(held) == 11
    for one in held:
        assert Event.objects.filter(kind=one["kind"], subject=one["subject"]).exists()
    identity = Identity(world.customer)
    events = world.events("catalog.imported")
    assert "user:customer" in str([event.details for event in events])
    assert "user:customer" not in str([identity.reword(event).details for event in events])


def test_a_big_import_that_is_killed_once_saved_is_all_in_the_log(world, monkeypatch):
    def kill(seconds):
        raise Killed

    monkeypatch.setattr(plans, "BATCH", 5)
    monkeypatch.setattr(plans, "sleep", kill)
    with pytest.raises(Killed):
        world.import_catalog(bigger(world, 4))
    held = [one for event in world.events("catalog.imported") for one in event.details["changes"]]
    created = {one["subject"] for one in held if one["kind"] == "tool.created"}
    assert created == {tool.name for tool in Tool.objects.filter(name__startswith="new")} != set()


def test_an_import_starts_again_after_a_draft_was_made_and_discarded(world, monkeypatch):
    def draft_and_discard():
        tool = Tool.objects.get(name="refund")
        reworded = tool.live.definition.model_copy(update={"description": "A draft."})
        versions.save_draft(log.COMMAND_LINE, tool, reworded)
        versions.discard_draft(log.COMMAND_LINE, tool, tool.working.number)

    def save_after_others(plan, seen=None):
        if seen and next(attempts) == 0:
            draft_and_discard()
        return save(plan, seen)

    save, attempts = plans.Plan.save, count()
    monkeypatch.setattr(plans.Plan, "save", save_after_others)
    world.import_catalog(bigger(world))
    live = Tool.objects.get(name="refund").live
    assert (live.number, live.definition.description) == (3, "Pays back.")
