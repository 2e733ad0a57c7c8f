"""Against the public cases, with endpoints that give the reference answers, or wrong ones."""

import json

import pytest

from audit import log
from chat.llm import client
from chat.llm.null_listener import NullListener
from chat.llm.transcript import legal_name
from chat.models import Scenario
from chat.scenarios.fixtures import SetupBuilder, Side
from chat.scenarios.formats import bfcl, scenario_file
from chat.scenarios.judge import Failed
from chat.scenarios.simulator import Simulation
from tests.support import needs
from tests.support.scripted import calls, say

# Their only accepted answers do not fit their own schemas.
CONTRADICTORY = {"live_simple_71-35-0", "live_simple_106-63-0", "live_simple_112-68-0"}


def first_choice(value):
    if isinstance(value, list):
        return [first_choice(item) for item in value]
    if not isinstance(value, dict):
        return value
    lists = {key: one if isinstance(one, list) else [one] for key, one in value.items()}
    return {key: first_choice(one[0]) for key, one in lists.items() if one and "" not in one}


def reference(truth, tools):
    """The first accepted value of each argument, and of optional ones only if they are required."""
    required = {tool["name"]: tool["parameters"].get("required", []) for tool in tools}
    for call in truth:
        ((name, accepted),) = call.items()
        name = legal_name(name)
        needed = {
            key: [one for one in accepted.get(key, []) if one != ""] or [""]
            for key in required[name]
            if key in accepted
        }
        yield (
            name,
            first_choice(accepted) | {key: first_choice(one[0]) for key, one in needed.items()},
        )


def spoilt(value):
    if isinstance(value, bool):
        return not value
    return (
        value + "zq"
        if isinstance(value, str)
        else value + 7919
        if isinstance(value, int | float)
        else None
    )


@pytest.mark.slow
def test_all_cases_load_and_only_the_reference_answers_pass(world):
    folder, truths = needs.public_data("bfcl"), {}
    for path in folder.glob("BFCL*.json"):
        scenario_file.import_content(log.COMMAND_LINE, bfcl.read(path, None), path.name)
    for path in folder.glob("possible_answer/*.json"):
        truths |= {
            one["id"]: one["ground_truth"] for one in map(json.loads, path.read_text().splitlines())
        }
    assert Scenario.objects.count() == 1298
    builder, model = SetupBuilder(Side()), client.connect(world.model.url, "", "scripted")

    def passes(setup, made):
        world.model.respond_with(lambda body: calls(*made) if made else say("I cannot."))
        try:
            Simulation(setup, lambda request: model.reply(request, NullListener())).play()
        except Failed:
            return False
        return True

    right_but_failed, wrong_but_passed = set(), set()
    for scenario in Scenario.objects.all():
        setup = builder.setup(scenario)
        right = list(reference(truths.get(scenario.name, []), scenario.content["tools"]))
        if not right:
            wrong = [(setup.spec.tools[0].name, {})]
        elif right[0][1]:
            wrong = [
                (right[0][0], {key: spoilt(one) for key, one in right[0][1].items()}),
                *right[1:],
            ]
        else:
            wrong = []
        right_but_failed |= set() if passes(setup, right) else {scenario.name}
        wrong_but_passed |= {scenario.name} if passes(setup, wrong) else set()
    assert (right_but_failed, wrong_but_passed) == (CONTRADICTORY, set())
