import pytest
from django.core.management import CommandError

from audit import log
from chat.actions import messaging
from chat.llm.protocol import ModelError
from chat.providers import selection
from chat.scenarios import store
from chat.scenarios.spec import Spec
from tests.support.forms import Page, signed_in, words
from tests.support.scripted import ScriptedModel, calls, say
from tools_admin.access import roles
from tools_admin.catalog import agents, sources, versions
from tools_admin.definitions.connection import Connection
from tools_admin.exceptions import CatalogError
from tools_admin.models import Agent, Source, Tool

REFUND = calls(("refund", {"order_id": "A-1", "amount": 5}))


@pytest.fixture
def mentioned(world):
    about = {"type": "string", "description": "From get_order.", "enum": ["get_order"]}
    world.set_catalog(
        refund={"description": "Call get_order first, not get_orders."},
        add_note={"parameters": {"type": "object", "properties": {"target": about}}},
        support={"instructions": "Start with `get_order`."},
    )
    return Tool.objects.get(name="get_order")


def test_renaming_a_tool_mends_the_ticked_mentions_and_offers_the_rest(world, staff, mentioned):
    form = Page(staff, f"/admin/catalog/tool/{mentioned.pk}/rename/")
    assert "already taken" in form.press(name="refund")
    sent = {"name": "find_order", "mend": form.values["mend"][:-1]}
    for _ in range(2):
        assert "It is now called find_order." in form.press(typed=sent)
    refund, note = (Tool.objects.get(name=name) for name in ["refund", "add_note"])
    assert refund.live.definition.description == "Call find_order first, not get_orders."
    target = note.live.definition.parameters["properties"]["target"]
    assert (target["description"], target["enum"]) == ("From find_order.", ["get_order"])
    editor = staff.get(f"/admin/catalog/tool/{mentioned.pk}/")
    assert "an earlier name of this tool: 1." in words(editor)
    form.press()
    assert Agent.objects.get().live.definition.instructions == "Start with `find_order`."


def test_a_rename_and_its_mends_wait_for_the_gate(world, staff, mentioned):
    spec = Spec(name="Looks", agent="support", user="customer", say="Hi", expect=[])
    store.save(log.COMMAND_LINE, spec, agents.names_by_id())
    said = Page(staff, f"/admin/catalog/tool/{mentioned.pk}/rename/").press(name="find_order")
    assert "The name find_order is in a draft" in said
    assert "mended in drafts" in said
    agent = Agent.objects.get()
    assert "get_order" in agent.live.definition.instructions
    assert "find_order" in agent.draft.definition.instructions
    assert Tool.objects.filter(name="get_order").exists()


def test_an_approval_outlives_the_renaming_of_everything(world, command):
    with ScriptedModel() as own:
        world.add_model("private", own.url)
        world.set_agent(model="private")
        own.script(REFUND, say("Refunded."))
        world.turn()
        for kind, old in [("tool", "refund"), ("source", "shop"), ("agent", "support")]:
            assert "now called" in command("catalog", "rename", kind, old, f"new_{old}")
        command("catalog", "rename", "model", "private", "ours")
        world.approve()
        world.work()
    assert (world.statuses, world.last_text, world.model.requests) == (["done"], "Refunded.", [])
    assert Agent.objects.get().live.definition.model == "ours"
    assert messaging.start_conversation(world.customer, "support").agent.name == "new_support"


def test_files_and_old_versions_find_a_renamed_source_and_model(world, command):
    world.add_model("private", world.model.url)
    tool = Tool.objects.get(name="refund")
    draft = tool.live.definition.model_copy(update={"description": "Drafted."})
    versions.save_draft(log.COMMAND_LINE, tool, draft)
    command("catalog", "rename", "source", "shop", "store")
    command("catalog", "rename", "model", "private", "ours")
    world.set_catalog(support={"model": "private"})
    assert (Source.objects.get().name, Agent.objects.get().live.definition.model) == (
        "store",
        "ours",
    )
    tool.refresh_from_db()
    assert (tool.draft.definition.source, tool.draft.definition.description) == (
        "store",
        "Drafted.",
    )

    sources = [{"name": name, "base_url": world.service.url} for name in ["store", "shop"]]
    world.import_catalog({"sources": sources})
    versions.roll_back(log.COMMAND_LINE, tool, 1, tool.working.number)
    assert (Source.objects.count(), tool.live.source.name) == (2, "store")


def test_a_model_cannot_take_a_name_that_an_agent_gives_to_another(world, command):
    world.add_model("private", world.model.url)
    world.set_agent(model="scripted")
    with pytest.raises(CatalogError, match="support already names a model scripted"):
        command("catalog", "rename", "model", "private", "scripted")
    with pytest.raises(CommandError, match="There is no model called scripted"):
        command("catalog", "rename", "model", "scripted", "other")


def test_a_sources_old_name_neither_moves_it_nor_shares_its_secret(world, command):
    command("catalog", "rename", "source", "shop", "old")
    renamed = Source.objects.get()
    other = {"name": "shop", "base_url": f"{world.service.url}/v2"}
    other |= {"headers": {"Authorization": "Bearer another"}}
    with pytest.raises(CatalogError, match="shop is now called old, which has another address"):
        world.import_catalog({"sources": [other]})
    written = Connection(base_url=other["base_url"], headers=other["headers"])
    new, again = (sources.save(log.COMMAND_LINE, "shop", written, {}) for _ in range(2))
    assert new.config == again.config
    assert list(renamed.read_values()) == ["SOURCE_SHOP_AUTHORIZATION"]
    assert new.read_values().keys().isdisjoint(renamed.read_values())


def test_an_old_name_that_another_took_does_not_come_back(world, command):
    world.add_model("private", world.model.url)
    command("catalog", "rename", "model", "private", "cloud")
    command("catalog", "rename", "source", "shop", "old")
    world.add_model("private", world.model.url)
    sources.save(log.COMMAND_LINE, "shop", Connection(base_url=world.service.url), {})
    command("catalog", "remove", "model", "private")
    command("catalog", "remove", "source", "shop")
    assert sources.called("shop") is None
    with pytest.raises(ModelError, match="was removed"):
        selection.named("private").connect()


def test_an_editor_cannot_change_what_a_signed_token_says_of_its_tool(world):
    editor, tool = signed_in(world, roles.CATALOG_EDITORS), Tool.objects.get(name="get_order")
    address = f"/admin/catalog/tool/{tool.pk}/rename/"
    editor.post(address, {"name": "find_order"})
    signed = {"base_url": world.service.url, "auth": {"type": "signed_user", "audience": "shop"}}
    world.import_catalog({"sources": [{"name": "shop", **signed}]})
    editor.post(address, {"name": "delete_order"})
    tool.refresh_from_db()
    assert (tool.name, tool.draft) == ("find_order", None)
