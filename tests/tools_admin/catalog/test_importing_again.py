"""An import keeps what was set in the console unless the entry says otherwise, and says so."""

import json

import pytest

from tests.support import catalogs
from tests.support.forms import Page, signed_in
from tests.support.scripted import calls, say
from tools_admin.catalog import export
from tools_admin.exceptions import CatalogError
from tools_admin.models import Agent, Tool

DENY_LARGE = [{"when": {"amount": {"minimum": 100}}, "then": "deny"}]


def refund():
    return Tool.objects.get(name="refund")


def test_the_same_file_undoes_nothing_that_it_does_not_mention(world):
    admin, tool = signed_in(world), refund()
    Page(admin, f"/admin/tools_admin/tool/{tool.pk}/change/").press(
        enabled=None,
        denied_users=[world.customer.pk],
        approver_users=[world.approver.pk],
        preview=Tool.objects.get(name="get_order").pk,
    )
    Page(admin, f"/admin/catalog/tool/{tool.pk}/").press(
        "publish", untrusted="on", sensitive=["amount"], keep="id"
    )
    agent = Agent.objects.get()
    Page(admin, f"/admin/catalog/agent/{agent.pk}/").press("publish", max_steps="2")
    Page(admin, f"/admin/tools_admin/agent/{agent.pk}/change/").press(enabled=None)
    Tool.objects.filter(name="add_note").update(enabled=False, reviewed=False)
    before = export.content()
    assert {"enabled", "denied", "approvers", "preview", "untrusted", "sensitive", "keep"} <= set(
        export.tool_entry(refund())
    )
    assert (before["agents"][0]["max_steps"], before["agents"][0]["enabled"]) == (2, False)
    for _ in range(2):
        world.set_catalog()
        assert export.content() == before


def test_a_rule_made_in_the_console_still_denies(world):
    world.set_catalog(refund={"rules": DENY_LARGE})
    rules = Page(signed_in(world), f"/admin/catalog/tool/{refund().pk}/rules/")
    rules.press("try", {"rule-0-message": "Too much."})
    assert "saved" in rules.press("save")
    world.set_catalog()
    world.turn(calls(("refund", {"order_id": "A-1", "amount": 500})), say("Sorry."))
    assert world.statuses == ["denied"]

    only_order = {"type": "object", "properties": {"order_id": {"type": "string"}}}
    with pytest.raises(CatalogError, match="kept from the console: rules"):
        world.set_catalog(refund={"parameters": only_order})


def test_a_key_taken_out_of_the_file_takes_its_value_along_but_a_denial_stays(world):
    plain = export.tool_entry(refund())
    keys = {"rules": DENY_LARGE, "approvers": ["user:approver"], "preview": "get_order"}
    world.set_catalog(refund=keys | {"enabled": False, "denied": ["user:customer"]})
    world.set_catalog()
    assert export.tool_entry(refund()) == plain | {"denied": ["user:customer"]}
    world.set_catalog(refund={"denied": []})
    assert export.tool_entry(refund()) == plain


def test_an_entry_with_no_effect_does_not_inherit_a_lax_one(world):
    Page(signed_in(world), f"/admin/catalog/tool/{refund().pk}/").press("publish", effect="read")
    entry = catalogs.shop("")["tools"][2]
    del entry["effect"]
    world.import_catalog({"tools": [entry]})
    assert refund().live.definition.effect == "irreversible"


def test_the_command_prints_what_it_changed_and_kept(site):
    def imported(**changes):
        content = catalogs.shop("http://127.0.0.1:9", **changes)
        (site.folder / "shop.json").write_text(json.dumps(content))
        return site.run("catalog", "import", "shop.json").stdout.splitlines()

    site.run("adduser", "ann")
    first = imported(refund={"denied": ["user:ann"]}, add_note={"enabled": False})
    assert "group.created customers: new" in first
    assert imported(send_mail={"effect": "write", "grants": ["user:ann"]}) == [
        "tool.switched add_note: on",
        'tool.changed send_mail: effect "irreversible" -> "write"',
        "tool.grants_changed send_mail: added user:ann; removed group:customers",
        "kept in tool refund: denied",
        "Imported 1 source, 5 tools, 1 agent. Changes made: 3.",
    ]
