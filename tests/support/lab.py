"""Scenarios for the small catalog, and a model whose choice depends on a description."""

import json

from audit import log
from chat.models import Scenario
from chat.scenarios import report, runs
from chat.scenarios.fixtures import Side
from chat.scenarios.formats import scenario_file
from tests.support.scripted import calls, say

LOOK = {"tool": "get_order", "arguments": {"order_id": "A-1"}, "result": {"status": "shipped"}}
REFUND = {"tool": "refund", "arguments": {"amount": 20}}


def scenario(name="tracks", **keys):
    usual = {"agent": "support", "user": "customer", "say": "Where is A-1?", "expect": [LOOK]}
    return {"name": name, **usual, **keys}


def add(*entries):
    scenario_file.import_content(log.COMMAND_LINE, {"scenarios": list(entries)}, "test.yaml")


def start(sides=None, repeat=1, **fields):
    sides = sides or [Side()]
    plan = runs.plan_for(Scenario.objects.all(), sides)
    return runs.start(log.COMMAND_LINE, "", plan, sides, repeat, **fields)


def run(world, *steps, **options):
    world.model.script(*steps)
    begun = start(**options)
    world.work()
    return report.of(begun)


def by_description(body):
    """Looks orders up with whichever tool says "Does get_order", or else adds a note."""
    last = body["messages"][-1]
    if last["role"] == "tool":
        return say(f"Found: {last['content']}")
    if "tools" not in body:
        return say("The description does not mention orders.")
    if "A-1" not in last["content"]:
        return say("Which order?")
    for tool in (one["function"] for one in body["tools"]):
        if "Does get_order" in tool["description"]:
            return calls((tool["name"], {"order_id": "A-1"}))
    return calls(("add_note", {"text": json.dumps(last["content"])}))
