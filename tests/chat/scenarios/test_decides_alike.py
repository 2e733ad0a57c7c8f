"""Whatever the rules and whatever the model asks for, a scenario decides as a real turn does."""

import random

import pytest

from chat.actions import approvals
from chat.llm.protocol import Reply, ToolCall
from chat.models import Scenario
from chat.scenarios import fixtures, judge, simulator
from chat.scenarios.spec import Expected
from tests.support import lab
from tests.support.scripted import calls, say
from tools_admin.access import roles

LIMIT = {"sum": "amount", "total": 50, "hours": 1}
REFUND_RULES = [
    [],
    [{"then": "run"}],
    [{"then": "run", "up_to": LIMIT}, {"then": "deny"}],
    [{"then": "user", "up_to": LIMIT | {"per": "all"}}, {"then": "two_staff"}],
    [{"when": {"amount": {"maximum": 20}}, "then": "run"}, {"then": "user_then_staff"}],
]
WISHES = [
    ("get_order", '{"order_id": "A-1"}'),
    ("get_order", '{"order_id": "one"}'),
    ("refund", '{"order_id": "A-1", "amount": 20}'),
    ("refund", '{"order_id": "A-1", "amount": 20.0}'),
    ("refund", '{"order_id": "A-1", "amount": 25}'),
    ("add_note", '{"text": "decline me"}'),
    ("wipe_accounts", "{}"),
]


def is_declined(call):
    return call.arguments.get("text") == "decline me"


class Lenient(judge.Judge):
    """Expects whatever comes, so that the whole script is played."""

    def hear(self, call):
        return Expected(tool=call.name, rejected=is_declined(call))

    def hear_ruling(self, call, expected):
        pass

    def hear_answer(self, answer):
        pass


def decisions_in(made):
    return [(call.name, call.status, call.then, call.basis, call.result) for call in made]


@pytest.mark.parametrize("seed", range(20))
def test_scenarios_and_real_turns_decide_alike(world, seed):
    chance = random.Random(seed)
    world.set_catalog(
        refund={"effect": "write", "rules": chance.choice(REFUND_RULES)},
        get_order={"untrusted": chance.random() < 0.4, "sends_out": chance.random() < 0.4},
        support={"max_tries": 100},
    )
    staff = [world.approver, world.add_user("second", roles.APPROVERS, staff=True)]
    turns = [
        [chance.choices(WISHES, k=chance.randint(1, 3)) for _ in range(chance.randint(1, 3))]
        for _ in range(2)
    ]
    lab.add(lab.scenario(say=["One", "Two"], expect=[]))

    for replies in turns:
        world.turn(*(calls(*reply) for reply in replies), say("Finished."))
        while call := world.conversation.calls.filter(status="waiting").first():
            clicks = call.decisions.filter(role="staff").count()
            person = world.customer if call.awaiting == "user" else staff[clicks]
            if is_declined(call):
                approvals.reject(person, call.pk)
            else:
                approvals.approve(person, call.pk, call.digest)
            world.work()

    script = iter(
        Reply("Finished." * (not reply), [ToolCall(*wish) for wish in reply])
        for replies in turns
        for reply in [*replies, []]
    )
    setup = fixtures.SetupBuilder(fixtures.Side()).setup(Scenario.objects.get())
    played = simulator.Simulation(setup, lambda request: next(script))
    played.judge = Lenient(setup.spec)
    played.play()
    assert decisions_in(played.history.calls) == decisions_in(world.conversation.calls.all())
