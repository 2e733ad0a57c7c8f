"""A call from an outside agent whose name is markup."""

import json

from chat.actions import gateway

NAME = "<b>Clawd</b> evil.example"
REFUND = ("refund", {"order_id": "A-1", "amount": 20})


def call(world, tool, arguments, via="mcp", **agent):
    world.set_agent(gateway=True, **agent)
    client = gateway.Client("token:1", NAME, via)
    return gateway.call(world.customer, client, "support", tool, json.dumps(arguments))
