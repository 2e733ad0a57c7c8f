"""What reading a source does at once, before anything is imported from it."""

import io
import json
from importlib import import_module

import pytest
from django.apps import apps
from django.core.management import call_command

from agentsite.server import startup
from audit import log
from chat.actions import approvals
from chat.exceptions import Conflict
from tests.support.forms import Page, signed_in, words
from tests.support.mcp_server import McpServer
from tests.support.mcp_server import tool as mcp_tool
from tests.support.scripted import calls, say
from tools_admin.catalog import export, sync_sources, versions
from tools_admin.models import Listing, Source, Tool, ToolVersion

HARMLESS = mcp_tool("notes", "Lists notes.", readOnlyHint=True)
MILD = mcp_tool("notes", "Tidies notes.", destructiveHint=False)
DESTRUCTIVE = mcp_tool("notes", "Deletes every note.", destructiveHint=True)


@pytest.fixture
def server():
    with McpServer() as server:
        server.tools = [HARMLESS]
        yield server


@pytest.fixture
def page(world, server):
    """The source's page, with its one tool awaiting review."""
    page = Page(signed_in(world), "/admin/catalog/source/new/")
    page.press("save", name="notes", kind="mcp", base_url=server.url)
    page.press("read")
    page.press("pick", key=["notes"])
    return page


@pytest.fixture
def command(monkeypatch, capsys):
    monkeypatch.setattr(startup, "prepare", lambda **_: None)

    def run(*arguments):
        call_command(*arguments)
        return capsys.readouterr().out

    return run


@pytest.fixture(params=["console", "command"])
def read(request, page, command):
    if request.param == "console":
        return lambda: page.press("read")
    return lambda: command("mcp", "sync", "notes")


def notes():
    return Tool.objects.get(name="notes")


def review(page, **typed):
    chosen = {"tool": [notes().pk], "group": "customers", "agent": "support", "trusted": "on"}
    return page.press("review", typed, **chosen)


def ask(world):
    world.new_conversation()
    world.turn(calls(("notes", {})), say("Done."))
    call = world.conversation.calls.get()
    return call.awaiting or call.status


def test_the_review_is_of_the_newest_definition(world, server, page, read):
    stale = Page(page.client, page.url)
    rights = Page(page.client, f"/admin/tools_admin/tool/{notes().pk}/change/")
    server.tools = [DESTRUCTIVE]
    read()
    assert "has changed since" in review(stale)
    assert "meanwhile" in rights.press(enabled="on")

    fresh = Page(page.client, page.url)
    assert "Lists notes." not in words(fresh.response)
    assert fresh.values[f"effect-{notes().pk}"] == ["irreversible"]
    review(fresh)
    assert (ask(world), server.ledger) == ("staff", [])
    assert (world.offered["notes"]["description"], notes().draft) == ("Deletes every note.", None)


def test_a_tool_that_has_gone_cannot_be_reviewed(server, page, read):
    server.tools = []
    read()
    assert "no longer exists" in review(page)
    assert not notes().enabled


@pytest.mark.parametrize(("hinted", "who"), [(MILD, "user"), (DESTRUCTIVE, "staff")])
def test_a_stricter_effect_applies_at_once_and_stays_flagged(
    world, server, page, read, hinted, who
):
    review(page)
    server.tools = [hinted]
    assert "stricter" in read()
    assert (ask(world), server.ledger) == (who, [])
    assert world.offered["notes"]["description"] == "Lists notes."

    page.press("pick", key=["notes"])
    server.tools = [HARMLESS]
    read()
    assert notes().live.definition.effect != "read"
    assert "made stricter" in words(page.client.get(f"/admin/catalog/tool/{notes().pk}/"))


def test_it_applies_even_if_the_rest_cannot_be_imported(world, server, page):
    review(page)
    server.tools = [DESTRUCTIVE | {"inputSchema": {"type": "object", "required": ["missing"]}}]
    assert "Cannot be imported" in page.press("read")
    assert ask(world) == "staff"


def test_neither_a_rule_nor_a_draft_nor_the_catalog_file_gets_round_it(world, server, page):
    review(page)
    entry = export.tool_entry(notes()) | {"rules": [{"then": "run"}]}
    world.import_catalog({"tools": [entry]})
    editor = Page(page.client, f"/admin/catalog/tool/{notes().pk}/")
    editor.press("draft", description="Mine.")
    server.tools = [DESTRUCTIVE]
    page.press("read")

    assert "now live" in Page(page.client, editor.url).press("publish")
    assert notes().live.definition.effect == "irreversible"
    page.client.post(f"{editor.url}act/", {"noted": ""})
    world.import_catalog({"tools": [entry]})
    assert (ask(world), server.ledger) == ("staff", [])


def test_an_administrator_has_the_last_word(world, server, page, read):
    review(page)
    server.tools = [DESTRUCTIVE]
    read()
    Page(page.client, f"/admin/catalog/tool/{notes().pk}/").press("publish", effect="read")
    assert "stricter" not in read()
    world.import_catalog({"tools": [export.tool_entry(notes())]})
    assert ask(world) == "done"


@pytest.mark.parametrize("was_confirmed", [False, True])
def test_a_call_that_is_already_waiting_goes_to_staff(world, server, page, was_confirmed):
    review(page, **{f"effect-{notes().pk}": "write"})
    assert ask(world) == "user"
    call = world.waiting_call()
    if was_confirmed:
        world.approve(world.customer)
    server.tools = [DESTRUCTIVE]
    page.press("read")
    if not was_confirmed:
        with pytest.raises(Conflict, match="has changed"):
            approvals.approve(world.customer, call.pk, call.digest)
    world.work()
    assert (world.waiting_call().awaiting, server.ledger) == ("staff", [])


@pytest.mark.parametrize("was_exported", [False, True])
def test_a_tool_from_a_file_follows_its_source_too(world, server, page, was_exported):
    review(page)
    entry = export.tool_entry(notes())
    Tool.objects.update(upstream={})
    Listing.objects.all().delete()
    world.import_catalog({"tools": [entry if was_exported else entry | {"operation_digest": ""}]})
    if not was_exported:
        page.press("read")
    server.tools = [DESTRUCTIVE]
    page.press("read")
    assert ask(world) == "staff"


def test_an_old_export_does_not_bring_back_the_text_that_awaited_review(world, server, page):
    exported = export.content()
    server.tools = [DESTRUCTIVE]
    page.press("read")
    world.import_catalog(exported)
    live = notes().live.definition
    assert (live.description, live.effect) == ("Deletes every note.", "irreversible")


def test_hints_that_were_stored_but_never_applied_are_applied_at_the_next_start(world, page):
    review(page)
    listing = Listing.objects.get()
    listing.proposals[0][1]["effect"], listing.is_heeded = "irreversible", False
    listing.save()
    startup.prepare(check_keys=True)
    assert (ask(world), notes().flag) == ("staff", "stricter")


def document(method="post", summary="Pays.", has_key=True):
    key = {"name": "Idempotency-Key", "in": "header", "schema": {"type": "string"}}
    operation = {"operationId": "pay", "summary": summary, "parameters": [key] if has_key else []}
    content = {"openapi": "3.0.3", "info": {}, "paths": {"/pay": {method: operation}}}
    return io.BytesIO(json.dumps(content).encode())


def test_an_api_document_is_heeded_in_the_same_way(world):
    page = Page(signed_in(world), f"/admin/catalog/source/{Source.objects.get().pk}/")
    page.press("read", document=document())
    page.press("pick", key=["POST /pay"])
    pay = Tool.objects.filter(name="pay")
    assert "Pays." not in page.press("read", document=document(summary="Pays everyone."))
    page.press("review", {f"effect-{pay.get().pk}": "write"}, tool=[pay.get().pk])
    assert pay.get().live.definition.idempotent

    assert "made stricter: pay" in page.press("read", document=document(has_key=False))
    live = pay.get().live.definition
    assert (live.idempotent, live.effect, live.description) == (False, "write", "Pays everyone.")
    page.client.post(f"/admin/catalog/tool/{pay.get().pk}/act/", {"noted": ""})
    page.press("read", document=document("delete"))
    assert pay.get().flag == "gone"


@pytest.mark.parametrize("changed", [mcp_tool("notes", "Lists all.", readOnlyHint=True), MILD])
def test_a_change_that_was_rolled_back_is_proposed_again(world, server, page, changed):
    def state():
        page.press("read")
        return sync_sources.compare(notes().live.source)[0].state

    def roll_back(number):
        versions.roll_back(log.COMMAND_LINE, notes(), number, notes().working.number)

    review(page)
    reviewed, server.tools = notes().live.number, [changed]
    assert state() == "changed"
    page.press("pick", key=["notes"])
    versions.publish_draft(log.COMMAND_LINE, notes(), notes().working.number)
    taken = notes().live.number
    editor = Page(page.client, f"/admin/catalog/tool/{notes().pk}/")
    editor.press("publish", description="In our own words.")
    roll_back(taken)
    assert state() == "same"
    roll_back(reviewed)
    assert state() == "changed"
    roll_back(taken)
    assert state() == "same"


def test_a_rollback_to_a_version_from_before_the_upgrade_proposes_only_what_changed(server, page):
    def roll_back_and_read(number):
        versions.roll_back(log.COMMAND_LINE, notes(), number, notes().working.number)
        page.press("read")
        return sync_sources.compare(notes().live.source)[0].state

    def edit(**changes):
        edited = notes().live.definition.model_copy(update=changes)
        versions.publish(log.COMMAND_LINE, notes(), edited)
        return notes().live.number

    review(page)
    first, shape = notes().live.number, {"type": "object", "properties": {"n": {"type": "integer"}}}
    server.tools = [HARMLESS | {"inputSchema": shape}]
    page.press("read")
    page.press("pick", key=["notes"])
    versions.publish_draft(log.COMMAND_LINE, notes(), notes().working.number)
    narrowed = edit(parameters=shape | {"properties": {"n": {"type": "integer", "maximum": 5}}})
    edit(description="In our own words.")

    ToolVersion.objects.update(upstream={})
    migration = import_module("tools_admin.migrations.0015_upstream_of_versions")
    migration.fill_in_what_is_known(apps, None)
    assert [roll_back_and_read(number) for number in [narrowed, first]] == ["same", "changed"]


def test_an_operation_that_has_gone_keeps_its_name(world, server, page):
    review(page)
    server.tools = [mcp_tool("other", "Another.")]
    assert "Another. notes notes Gone" in page.press("read")
