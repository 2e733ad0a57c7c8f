"""A kind of source that is only a class and an entry in the registry works everywhere."""

import pytest

from tests.support import catalogs
from tests.support.forms import Page, signed_in, words
from tests.support.scripted import calls, say
from tools_admin.access import policy
from tools_admin.catalog import export
from tools_admin.definitions.base import Strict
from tools_admin.definitions.proposal import Proposal
from tools_admin.definitions.tool_and_agent import Definition, digest
from tools_admin.exceptions import CatalogError
from tools_admin.models import Source, Tool
from tools_admin.sources import registry
from tools_admin.sources.base import Kind

SOURCE = {"name": "jobs", "kind": "queue", "base_url": "queue://main"}


class Topic(Strict):
    topic: str


class Queue(Kind):
    name, label = "queue", "Message queue"

    def __init__(self):
        self.sent = []

    def run(self, asked):
        address = asked.source.access().connection.base_url
        self.sent.append((address, asked.definition.target["topic"], asked.arguments))
        return {"queued": len(self.sent)}, False

    def check(self, definition):
        Topic.model_validate(definition.target)

    def check_connection(self, connection):
        if not connection.base_url.startswith("queue://"):
            raise CatalogError("base_url: start it with queue://")

    def propose(self, access):
        tool = Definition(name="print_label", description="Prints.", target={"topic": "labels"})
        return [Proposal("labels", tool)]


@pytest.fixture
def queue(monkeypatch):
    monkeypatch.setattr(registry, "KINDS", [*registry.KINDS, queue := Queue()])
    return queue


def load(world, source=SOURCE, **changes):
    tool = {
        "name": "ship",
        "source": source["name"],
        "description": "Ships an order.",
        "target": {"topic": "shipping"},
        "parameters": {"type": "object", "properties": {"order": {"type": "string"}}},
        "grants": catalogs.CUSTOMERS,
    }
    world.import_catalog({"sources": [source], "tools": [tool | changes]})
    world.set_agent(tools=["ship"])
    return Tool.objects.get(name="ship")


def test_a_call_waits_for_approval_and_is_sent_once(world, queue):
    load(world)
    world.turn(calls(("ship", {"order": "A-1"})), say("Shipped."))
    assert queue.sent == []
    world.approve()
    world.work()
    assert queue.sent == [("queue://main", "shipping", {"order": "A-1"})]
    assert world.statuses == ["done"]


def test_an_approval_is_bound_to_the_target_the_address_and_the_kind(world, queue):
    def bound_to(*source, **changes):
        return policy.execution_digest(load(world, *source, **changes).live, {}, {})

    registry.KINDS.append(type("Other", (Queue,), {"name": "other"})())
    first = bound_to()
    assert bound_to(description="Sends an order off.") == first
    assert bound_to(target={"topic": "scrapping"}) != first
    assert bound_to(SOURCE | {"base_url": "queue://other"}) != first
    assert bound_to(SOURCE | {"name": "others", "kind": "other"}) != first


def test_the_digest_of_an_http_call_is_made_as_in_the_first_release(world):
    version = Tool.objects.get(name="get_order").live
    target = {"request": version.content["request"], "function": "", "remote": "", "effect": "read"}
    facts = {"tool": version.tool_id, "address": version.source.address_digest, "target": target}
    facts |= {"schema": version.content["parameters"], "arguments": {"a": 1}, "bound": {}}
    assert policy.execution_digest(version, {"a": 1}, {}) == digest(facts)
    assert "target" not in version.content


def test_an_export_imports_again_and_changes_nothing(world, queue):
    tool, exported = load(world), export.content()
    assert SOURCE in exported["sources"]
    assert {"topic": "shipping"} in [entry.get("target") for entry in exported["tools"]]
    world.import_catalog(exported)
    assert (export.content(), tool.versions.count()) == (exported, 1)


@pytest.mark.parametrize(
    ("source", "changes", "said"),
    [
        ({"kind": "qeue"}, {}, "kind: Input should be 'http' or 'mcp' or 'documents' or 'queue'"),
        ({"base_url": "main"}, {}, "start it with queue://"),
        ({}, {"target": {}}, "target: a tool of this kind needs one"),
        ({}, {"target": {"topik": "a"}}, "topik: this key is not known"),
        ({}, {"remote": "ship"}, "remote: not for a tool of this kind"),
    ],
)
def test_mistakes_are_named(world, queue, source, changes, said):
    with pytest.raises(CatalogError, match=said):
        load(world, SOURCE | source, **changes)


def test_the_console_connects_reads_edits_and_tries_it(world, queue):
    client = signed_in(world)
    page = Page(client, "/admin/catalog/source/new/")
    assert "Message queue" in words(page.response)
    assert "Ask the server" in page.press("save", **SOURCE)
    assert "print_label" in page.press("read")
    assert "New tools, switched off: 1" in page.press("pick", key="labels")
    assert "queue://main" in words(client.get("/admin/tools_admin/source/"))
    tool = Tool.objects.get(published__source=Source.objects.get(name="jobs"))
    editor = Page(client, f"/admin/catalog/tool/{tool.pk}/")
    assert "labels" in editor.press("draft", description="Prints a label.")
    tool.refresh_from_db()
    assert tool.working.definition.description == "Prints a label."
    assert tool.working.definition.target == {"topic": "labels"}
    assert "topic" in Page(client, f"/admin/catalog/tool/{tool.pk}/try/").press()
    assert queue.sent == []
