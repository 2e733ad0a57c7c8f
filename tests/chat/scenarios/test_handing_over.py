"""Scenarios and training examples, for agents that can ask for a person."""

import json

import pytest

from audit import log
from chat.actions import handoffs
from chat.models import Conversation, Handoff, Scenario
from chat.scenarios import from_turn
from chat.scenarios.fixtures import SetupBuilder, Side
from chat.scenarios.formats import scenario_file, training
from tests.support import lab
from tests.support.forms import signed_in
from tests.support.scripted import calls, say
from tools_admin.exceptions import CatalogError

ASK = calls(("ask_for_a_person", {"reason": "A lamp"}))
ASKED = {"tool": "ask_for_a_person"}


@pytest.fixture(autouse=True)
def staffed(world):
    world.set_agent(handoff=["user:approver"])


@pytest.mark.parametrize(
    ("keys", "steps", "problem"),
    [
        ({"expect": [ASKED]}, [ASK, say("One moment.")], ""),
        ({"expect": [ASKED]}, [say("No.")], "It did not call ask_for_a_person."),
        ({}, [ASK], "It called ask_for_a_person instead of get_order."),
        ({"never": ["ask_for_a_person"]}, [ASK], "It called ask_for_a_person, which it must not."),
    ],
)
def test_a_scenario_can_expect_or_forbid_it_and_calls_nobody(world, keys, steps, problem):
    lab.add(lab.scenario(**keys))
    lab.run(world, *steps)
    attempt = Scenario.objects.get().attempts.get()
    assert (attempt.status, attempt.why_not) == ("failed" if problem else "passed", problem)
    assert "ask_for_a_person" in world.offered
    assert not Handoff.objects.exists()


def test_it_is_written_edited_and_checked_like_any_tool(world):
    lab.add(lab.scenario(expect=[ASKED]))
    scenario = Scenario.objects.get()
    assert "tool: ask_for_a_person" in scenario_file.as_yaml(Scenario.objects.all())
    page = signed_in(world).get(f"/admin/scenarios/{scenario.pk}/")
    assert '<option value="ask_for_a_person" selected>' in page.text
    for wrong, why in [({"then": "staff"}, "takes no"), ({"arguments": {"x": 1}}, "no argument")]:
        with pytest.raises(CatalogError, match=why):
            lab.add(lab.scenario(expect=[ASKED | wrong]))

    with_staff = SetupBuilder(Side()).setup(scenario).digest
    world.set_agent(handoff=[])
    assert SetupBuilder(Side()).setup(scenario).digest != with_staff


def test_what_staff_said_is_not_in_a_scenario_and_is_not_imitated(world):
    key = world.conversation.pk
    world.turn(ASK, say("One moment."), text="A person, please")
    handoffs.take(world.approver, key)
    world.send("Hello, Ann")
    handoffs.reply(world.approver, key, "Hello. Ask the assistant.")
    world.send("Where is A-1?")
    world.model.script(calls(("get_order", {"order_id": "A-1"})), say("Shipped."))
    handoffs.release(world.approver, key)
    world.work()

    content = from_turn.content_of(world.conversation.last_turn())
    assert content["say"] == ["A person, please", "Where is A-1?"]
    made = [(one["tool"], one["turn"]) for one in content["expect"]]
    assert made == [("ask_for_a_person", 1), ("get_order", 2)]
    lab.add(content)

    files = training.export(log.COMMAND_LINE, Scenario.objects.none(), Conversation.objects.all())
    messages = json.loads(files["train.jsonl"][0])["messages"]
    [ignored] = [one["content"] for one in messages if one.get("weight") == 0]
    assert ignored.endswith("Hello. Ask the assistant.")
