import pytest
from django.core.management import CommandError
from django.urls import reverse

from agentsite.console.changes import removal
from audit import log
from audit.models import Event
from chat.actions import approvals, handoffs
from chat.models import Scenario
from chat.providers import selection
from chat.scenarios import store
from chat.scenarios.spec import Spec
from tests.support.forms import Page, signed_in, words
from tests.support.scripted import calls, say
from tests.support.service import Answer
from tools_admin.access import roles
from tools_admin.catalog import agents, export, export_agent, sync_python, versions
from tools_admin.exceptions import CatalogError, Outdated
from tools_admin.models import Agent, Credential, LanguageModel, Source, Tool
from tools_admin.sources.http import endpoints
from tools_admin.sources.personal import store as accounts

TOOLS = "agentsite.demo.tools"
REFUND = calls(("refund", {"order_id": "A-1", "amount": 5}))


def page(client, kind, thing):
    return Page(client, f"/admin/catalog/{kind}/{thing.pk}/remove/")


def remove(thing):
    removal.remove(log.COMMAND_LINE, thing, removal.digest_of(removal.dependants(thing)))


def add_scenario(**keys):
    spec = Spec(name="Looks", agent="support", user="customer", say="Hi", **keys)
    return store.save(log.COMMAND_LINE, spec, agents.names_by_id())


def test_a_waiting_call_of_a_removed_tool_never_runs_and_its_name_is_free(world, staff):
    world.turn(REFUND)
    tool = Tool.objects.get(name="refund")
    form = page(staff, "tool", tool)
    assert "Agent support. Tools that it loses: 1." in words(form.response)
    assert "Waiting calls, which end and never run: 1." in words(form.response)
    sent = dict(form.values)
    assert "refund has been removed" in form.press()
    assert "refund has been removed" in form.press(typed=sent)
    world.model.script(say("Sorry."))
    world.work()
    assert (world.statuses, world.service.ledger) == (["denied"], [])
    assert len(world.events("tool.removed")) == 1
    assert "refund" not in export.content()["agents"][0]["tools"]
    assert "Version 1" in words(staff.get(f"/admin/catalog/tool/{tool.pk}/versions/"))

    world.set_catalog()
    assert Tool.objects.get(name="refund") != tool
    agent = Agent.objects.get()
    assert "refund (removed)" in words(staff.get(f"/admin/catalog/agent/{agent.pk}/versions/"))
    with pytest.raises(CatalogError, match=r"no tool called refund \(removed\)"):
        versions.roll_back(log.COMMAND_LINE, agent, 1, agent.working.number)


def test_an_unknown_call_is_settled_after_its_source_is_removed(world, staff, client):
    world.service.answer = lambda request: Answer({}, 500)
    world.turn(REFUND)
    world.model.script(say("Staff are checking."))
    world.approve()
    world.work()
    source = Source.objects.get()
    accounts.save(world.customer, source, "", accounts.Tokens("personal"))
    form = page(staff, "source", source)
    assert "whose tokens are wiped: 1." in words(form.response)
    assert "staff can still settle: 1." in words(form.response)
    assert "shop has been removed" in form.press()
    source.refresh_from_db()
    assert (source.encrypted_values, Credential.objects.count(), Tool.objects.count()) == ("", 0, 0)

    call = world.conversation.calls.get()
    client.force_login(world.approver)
    assert f"request-{call.pk}" in client.get("/admin/approvals/").text
    world.model.script(say("It went through."))
    approvals.settle(world.approver, call.pk, call.case, happened=True)
    world.work()
    assert (world.statuses, len(world.service.ledger)) == (["done"], 1)
    for address in ["/admin/", "/admin/audit/", "/admin/tools_admin/source/"]:
        assert staff.get(address).status_code == 200
    world.set_catalog()
    assert Source.objects.get() != source


def test_what_would_be_weakened_blocks_a_removal_and_the_rest_is_mended(world, staff):
    world.set_catalog(refund={"preview": "get_order"}, support={"after": {"refund": "get_order"}})
    scenario, tool = add_scenario(never=["get_order"]), Tool.objects.get(name="get_order")
    said = page(staff, "tool", tool).press()
    assert "something still needs it" in said
    assert "only after get_order" in said
    assert "Scenario Looks. It names a tool" in said

    scenario.delete()
    world.set_agent(first_tool="get_order")
    agent = Agent.objects.get()
    draft = agent.live.definition.model_copy(update={"instructions": "Be brief."})
    versions.save_draft(log.COMMAND_LINE, agent, draft)
    assert "Look again" in (form := page(staff, "tool", tool)).press(seen="earlier")
    assert "has been removed" in form.press()
    agent.refresh_from_db()
    for one in [agent.live.definition, agent.draft.definition]:
        assert (one.first_tool, len(one.tools)) == ("", 4)
    assert agent.draft.definition.instructions == "Be brief."
    assert Tool.objects.get(name="refund").preview is None


def test_a_removed_agents_conversations_can_be_read(world, client, command):
    world.turn(REFUND)
    add_scenario(expect=[])
    with pytest.raises(CommandError, match="add --yes"):
        command("catalog", "remove", "agent", "support")
    assert "scenario Looks" in command("catalog", "remove", "agent", "support", "--yes")
    world.work()
    assert (world.statuses, world.status, Scenario.objects.count()) == (["denied"], "failed", 0)
    client.force_login(world.customer)
    assert "Hello" in client.get(reverse("conversation", args=[world.conversation.pk])).text


def test_no_conversation_of_a_removed_model_goes_to_another_endpoint(world, staff):
    row = world.add_model("private", world.model.url, key="secret", is_default=True)
    assert "Make another the default first" in page(staff, "model", row).press()
    world.set_agent(model="private")
    world.turn(REFUND)
    assert "It names this model" in page(staff, "model", row).press()
    world.set_agent(model="scripted")
    assert "has been removed" in page(staff, "model", row).press()
    assert LanguageModel.with_removed.get().encrypted_key == ""
    world.approve()
    world.work()
    assert (world.status, len(world.model.requests)) == ("failed", 1)
    assert "model was removed" in world.last_text
    world.add_model("private", world.model.url)
    assert selection.named("private").identity


def test_a_removed_python_tool_comes_back_only_when_a_file_names_it(world):
    remove(Source.objects.get())
    sync_python.sync(TOOLS)
    tool = Tool.objects.exclude(function="").first()
    remove(tool)
    sync_python.sync(TOOLS)
    assert not Tool.objects.filter(name=tool.name).exists()
    world.import_catalog({"tools": [{"name": tool.name}]})
    sync_python.sync(TOOLS)
    assert Tool.objects.get(function=tool.function).name == tool.name

    world.set_agent(tools=[tool.name])
    world.import_catalog(exported := export_agent.content(Agent.objects.get()))
    assert export_agent.content(Agent.objects.get()) == exported


def test_editors_neither_remove_nor_export(world):
    editor, agent = signed_in(world, roles.CATALOG_EDITORS), Agent.objects.get()
    assert editor.post(f"/admin/catalog/agent/{agent.pk}/remove/").status_code == 403
    assert editor.get(f"/admin/catalog/agent/{agent.pk}/export/?download").status_code == 403
    source = Source.objects.get()
    assert editor.post(f"/admin/catalog/source/{source.pk}/rename/").status_code == 403


def test_an_agent_stays_while_someone_waits_for_its_staff(world, staff):
    world.set_agent(handoff=["user:approver"])
    world.turn(say("Hello."))
    handoffs.ask_for_a_person(world.customer, world.conversation.pk)
    agent = Agent.objects.get()
    assert "close in the inbox: 1." in words(page(staff, "agent", agent).response)
    with pytest.raises(CatalogError, match="something still needs it"):
        remove(agent)
    handoffs.release(world.approver, world.conversation.pk)
    remove(agent)
    assert not Agent.handoff_users.through.objects.exists()


def test_a_removed_tool_is_not_counted_or_edited_but_still_guards(world, staff):
    world.set_catalog(refund={"sensitive": ["order_id"]})
    tool, stale = (Tool.objects.get(name="refund") for _ in range(2))
    remove(tool)
    [listed] = staff.get("/admin/tools_admin/source/").context["cl"].result_list
    assert listed.tool_count == Tool.objects.count()
    edit = stale.live.definition.model_copy(update={"description": "Late."})
    with pytest.raises(Outdated, match="refund has been removed"):
        versions.save_draft(log.COMMAND_LINE, stale, edit)
    assert edit.request.path in endpoints.known_paths(listed, edit.request.method)
    world.turn(calls(("refund", {"order_id": "SECRET-4821", "amount": 5})), say("Sorry."))
    assert "SECRET-4821" not in str(list(Event.objects.values()))
