"""`lookup` in the catalog file and the editor, and what becomes of it as tools change."""

import pytest

from audit import log
from tests.support import catalogs
from tests.support.forms import Page, signed_in, words
from tools_admin import lint
from tools_admin.catalog import export, export_agent, removal, renaming, versions
from tools_admin.exceptions import CatalogError
from tools_admin.models import Agent, Tool

LOOKUP = {"order_id": "list_orders"}
LINES = {"type": "array", "items": {"type": "object", "properties": {"sku": {"type": "string"}}}}


def tool(name="refund"):
    return Tool.objects.get(name=name)


def set_refund(world, **keys):
    catalog = catalogs.shop(world.service.url, refund=keys)
    catalog["tools"][2]["parameters"]["properties"]["lines"] = LINES
    catalog["tools"].append(catalogs.tool("list_orders", "read", "GET", "/orders"))
    world.import_catalog(catalog)


@pytest.mark.parametrize(
    ("lookup", "problem"),
    [
        ({"order": "list_orders"}, "lookup.order: the model gives no argument"),
        ({"customer": "list_orders"}, "gives no argument called customer"),
        ({"lines": "list_orders"}, "such as items.sku"),
        ({"order_id": "list_order"}, "no tool called list_order"),
        ({"order_id": "add_note"}, "add_note must be a read"),
        ({"order_id": "refund"}, "name another tool"),
    ],
)
def test_a_look_up_that_cannot_be_saved(world, lookup, problem):
    with pytest.raises(CatalogError, match=problem):
        set_refund(world, lookup=lookup)


def test_the_editor_suggests_one_and_sets_it_and_an_import_keeps_it(world):
    set_refund(world)
    assert "lookup" not in tool().live.content
    page = Page(signed_in(world), f"/admin/catalog/tool/{tool().pk}/")
    assert "could invent order_id. Suggested look-up: list_orders" in words(page.response)
    assert "must be a read" in page.press("publish", {"p0-lookup": "add_note"})
    assert "only one tool" in page.press("publish", {"p0-lookup": "list_orders, get_order"})
    fixed = {"p0-lookup": "list_orders", "p0-fixed": "A-1"}
    assert "needs no look-up" in Page(page.client, page.url).press("publish", fixed)
    said = page.press("publish", {"p0-lookup": "list_orders", "p2-lookup": "sku: get_order"})
    assert "could invent" not in said
    assert page.values["p2-lookup"] == ["sku: get_order"]
    set_refund(world)
    assert export.tool_entry(tool())["lookup"] == LOOKUP | {"lines.sku": "get_order"}
    page = Page(page.client, page.url)
    page.press("publish", {"p0-lookup": "", "p2-remove": "on"})
    assert "lookup" not in tool().live.content


def test_it_follows_a_renamed_tool_and_keeps_it_from_being_removed(world):
    set_refund(world, lookup=LOOKUP, description="Refunds. See list_orders.")
    first = tool().live.number
    renaming.rename(log.COMMAND_LINE, tool("list_orders"), "my_orders", [f"tool-{tool().pk}"])
    live = tool().live.definition
    assert (live.lookup, live.description) == ({"order_id": "my_orders"}, "Refunds. See my_orders.")
    versions.roll_back(log.COMMAND_LINE, tool(), first, tool().working.number)
    assert tool().live.definition.lookup == {"order_id": "my_orders"}
    assert [one.row for one in removal.dependants(tool("my_orders")) if one.blocks] == [tool()]
    assert tool("my_orders") in export_agent.tools_of(Agent.objects.get())
    set_refund(world, lookup=LOOKUP)
    assert tool().live.definition.lookup == LOOKUP


def test_a_draft_keeps_its_look_up_when_an_import_adds_another(world):
    set_refund(world)
    drafted = renaming.changed(tool().live, lookup={"lines.sku": "get_order"})
    versions.save_draft(log.COMMAND_LINE, tool(), drafted)
    set_refund(world, lookup=LOOKUP)
    assert tool().draft.definition.lookup == LOOKUP | {"lines.sku": "get_order"}


def test_lint_finds_one_that_cannot_run(world):
    set_refund(world, lookup=LOOKUP)
    refund, listing = (tool(name).live.definition for name in ["refund", "list_orders"])

    def codes(tools, names):
        return [one.code for one in lint.of_catalog(tools, {"a": names}) if "lookup" in one.code]

    assert codes([refund], ["refund"]) == ["unusable_lookup"]
    assert codes([refund, listing], ["refund"]) == ["lookup_left_out"]
    assert codes([refund, listing], ["refund", "list_orders"]) == []
