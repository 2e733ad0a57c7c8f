"""Calls from outside agents, which have no turn."""

import json

import pytest

from chat.actions import gateway

CLAUDE = gateway.Client("1", "Claude", "mcp")
ORDER = {"order_id": "A-1"}
REFUND = {"order_id": "A-1", "amount": 20}


@pytest.fixture(autouse=True)
def gateway_on(world):
    world.set_agent(gateway=True)


def call(world, tool, arguments, key="", client=CLAUDE):
    return gateway.call(world.customer, client, "support", tool, json.dumps(arguments), key)


def test_a_call_passes_the_same_checks_as_the_chats(world):
    asked = [("get_order", ORDER), ("get_order", {"order_id": "one"}), ("wipe", {})]
    made = [gateway.outcome(call(world, *one)) for one in [*asked, ("refund", REFUND)]]
    assert [one.status for one in made] == ["done", "invalid", "denied", "waiting"]
    assert (made[0].result, world.service.ledger[0].query) == ({"ok": True}, {"customer": ["C-1"]})
