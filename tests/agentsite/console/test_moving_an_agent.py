import pytest
from django.core.management import call_command

from audit import log
from tests.support import catalogs
from tests.support.forms import words
from tools_admin.access import roles
from tools_admin.catalog import export_agent, importer, plans, versions
from tools_admin.models import Agent, Source, Tool


@pytest.fixture
def exported(world, staff, tmp_path, monkeypatch):
    refund = {"preview": "get_order", "approvers": ["group:finance"]}
    refund |= {"rules": [{"when": {"amount": {"maximum": 5}}, "then": "user"}]}
    agent = {"tools": ["refund", "add_note"], "after": {"refund": "add_note"}, "title": "Помощь"}
    agent |= {"grants": ["group:customers", "user:approver"]}
    world.set_catalog(refund=refund, support=agent)
    world.import_catalog({"sources": [{"name": "other", "base_url": world.service.url}]})
    address = f"/admin/catalog/agent/{Agent.objects.get().pk}/export/"
    assert "for the import: SOURCE_SHOP_AUTHORIZATION." in words(staff.get(address))
    (path := tmp_path / "support.yaml").write_bytes(staff.get(f"{address}?download").content)
    monkeypatch.setenv("SOURCE_SHOP_AUTHORIZATION", "Bearer production")
    return path


def as_it_is():
    return export_agent.content(Agent.objects.get())


def test_an_agent_is_the_same_on_an_empty_site(exported, command, capsysbinary):
    command("catalog", "export", "--agent", "support")
    out, notes = capsysbinary.readouterr()
    assert out == exported.read_bytes()
    assert b"single users are left out, of: support" in notes
    assert catalogs.TOKEN.encode() not in out
    before = as_it_is()
    call_command("flush", interactive=False)
    roles.ensure_roles()
    importer.import_file(log.COMMAND_LINE, exported)
    assert as_it_is() == before
    assert sorted(map(str, Tool.objects.all())) == ["add_note", "get_order", "refund"]
    assert Source.objects.get().read_values() == {"SOURCE_SHOP_AUTHORIZATION": "Bearer production"}


def test_an_agent_is_the_same_over_an_older_copy_that_was_edited(world, exported):
    before = as_it_is()
    world.set_catalog(refund={"description": "Older."})
    note, agent = Tool.objects.get(name="add_note"), Agent.objects.get()
    for target, edit in [(note, {"timeout": 5, "keep": ["id"]}), (agent, {"max_steps": 2})]:
        versions.publish(log.COMMAND_LINE, target, target.live.definition.model_copy(update=edit))
    with plans.editing() as plan:
        plan.switch(log.COMMAND_LINE, note, enabled=False)
        plan.set_people(log.COMMAND_LINE, note, "approvers", {world.approver})
    assert importer.import_file(log.COMMAND_LINE, exported).kept == {}
    assert as_it_is() == before


@pytest.mark.parametrize(
    "auth",
    [
        {"type": "signed_user", "audience": "shop", "attributes": ["customer_id"]},
        {"type": "user_token", "help": "Make one in Settings."},
    ],
)
def test_who_it_acts_as_and_who_takes_over_travel_too(world, auth):
    source = {"name": "shop", "kind": "http", "base_url": world.service.url, "auth": auth}
    source |= {"user_headers": {"Sudo": "user.username"}, "max_concurrent_calls": 2}
    world.add_user("helper", "support", staff=True)
    handoff = ["group:support", "user:approver"]
    world.set_catalog(refund={"fixed": {"amount": 5}}, support={"handoff": handoff})
    world.import_catalog({"sources": [source]})
    before = as_it_is()
    assert (before["sources"], before["agents"][0]["handoff"]) == ([source], handoff)
    assert "support" in before["groups"]
    assert "who must exist there: approver." in str(export_agent.notes(Agent.objects.get(), before))

    world.set_catalog(refund={"fixed": {}}, support={"handoff": []})
    world.import_catalog(before)
    assert as_it_is() == before
    assert Tool.objects.get(name="refund").live.definition.fixed == {"amount": 5}
