"""What an agent can ask of a turn, and big catalogs."""

import json

import pytest

from chat.actions import messaging
from tests.support import catalogs
from tests.support.scripted import calls, fail, say
from tools_admin.exceptions import CatalogError

ORDER = ("get_order", {"order_id": "A-1"})
REFUND = ("refund", {"order_id": "A-1", "amount": 5})
TOPICS = [f"topic{letter}" for letter in "abcdefghjklmnopqrstuvwxyz"]


@pytest.mark.parametrize(
    ("agent", "choice"),
    [
        ({"require_call": True}, "required"),
        ({"first_tool": "get_order"}, {"type": "function", "function": {"name": "get_order"}}),
    ],
)
def test_a_call_is_required_on_the_first_step_only(world, agent, choice):
    world.set_catalog(support=agent)
    world.turn(calls(ORDER), say("Shipped."))
    assert [request.get("tool_choice") for request in world.model.requests] == [choice, None]

    world.turn(say("An endpoint that ignores it."), say("And again."))
    messaging.retry(world.customer, world.conversation.pk)
    world.work()
    assert (world.status, "must start with" in world.last_text) == ("failed", True)


def test_a_tool_that_the_user_lacks_is_not_required(world):
    world.set_catalog(support={"first_tool": "wipe_accounts", "prefetch": ["wipe_accounts"]})
    world.turn(say("Hi"))
    assert (world.status, world.service.ledger) == ("idle", [])


def test_prefetched_reads_cost_no_model_step(world):
    world.set_catalog(
        wipe_accounts={"grants": catalogs.CUSTOMERS},
        support={"prefetch": ["wipe_accounts"], "max_steps": 1},
    )
    world.turn(say("Hi"))
    assert (world.told, world.status, len(world.model.requests)) == ([{"ok": True}], "idle", 1)
    world.turn(fail(402, "Pay"), say("Hi again"))
    messaging.retry(world.customer, world.conversation.pk)
    world.work()
    assert (len(world.service.ledger), world.status) == (2, "idle")


def test_a_tool_is_offered_only_after_another_has_succeeded(world):
    world.set_catalog(support={"after": {"refund": "get_order"}})
    world.turn(calls(REFUND), calls(("get_order", {})), calls(ORDER), calls(REFUND))
    assert world.statuses == ["denied", "invalid", "done", "waiting"]
    assert ["refund" in json.dumps(r["tools"]) for r in world.model.requests] == [False] * 3 + [
        True
    ]


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        ({"prefetch": ["get_order"]}, "needs no arguments"),
        ({"prefetch": ["add_note"]}, "must be a read"),
        ({"first_tool": "refund", "tools": []}, "not one of this agent's tools"),
        ({"after": {"refund": "get_order", "get_order": "refund"}}, "circle"),
    ],
)
def test_an_agent_that_could_not_work_is_refused(world, agent, message):
    with pytest.raises(CatalogError, match=message):
        world.set_catalog(support=agent)


def test_in_a_big_catalog_the_model_gets_the_best_few_and_can_search_for_more(world):
    tools = [catalogs.tool(f"read_{topic}", "read", "GET", f"/{topic}") for topic in TOPICS]
    tools[-3]["grants"] = []
    agent = {"name": "support", "tools": [t["name"] for t in tools], "grants": catalogs.CUSTOMERS}
    world.import_catalog({"tools": tools, "agents": [agent]})

    world.turn(say("Hi"), text="Tell me about topicz")
    first = list(world.offered)
    assert (first[:2], len(first)) == (["find_tools", "read_topicz"], 20)
    world.turn(say("Hi"), text="Now topicy")
    assert list(world.offered) == first

    search = ("find_tools", {"query": "topicy topicx"})
    world.turn(calls(search), calls(("read_topicy", {}), ("read_topicw", {})), say("Found."))
    assert world.told[0]["tools"] == ["read_topicy"]
    assert world.statuses == ["done"] * 3
    assert list(world.offered) == [*first, "read_topicy", "read_topicw"]
