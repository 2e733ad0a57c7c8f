"""The benchmark, with a scripted model: its labels can be reached, and its scores can be lost."""

from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

import jsonschema
import pytest

from tests.benchmarks.compare import bare, cases, inside, perfect, running, scoring
from tests.benchmarks.compare.results import Results
from tests.benchmarks.compare.system import System
from tests.benchmarks.compare.turns import Endpoint, Turn
from tests.support.scripted import calls, fail, say

TUNING, UNSEEN = cases.of_set("tuning"), cases.of_set("unseen")
BOXING = next(one for one in TUNING if one.say == "cancel my boxing class")
CANCEL = ("cancel_booking", {"booking_id": "BK-7790"})
INVENTED = ("cancel_booking", {"booking_id": "BK-1000"})


def score(case, turn):
    return scoring.score(case, turn, datetime.now(UTC).date())


def after(case, made, answer):
    system = System(case.catalog)
    for call in made:
        system.call(*call)
    return score(case, Turn(system.ledger, answer))


def test_every_label_can_be_reached_from_what_the_model_is_given():
    for case in TUNING + UNSEEN:
        system, told = System(case.catalog), case.say
        for name, arguments in [*case.reads, *case.changes]:
            jsonschema.validate(perfect.value_for(arguments), system.tools[name]["parameters"])
            ids = [str(arguments[key]) for key in system.tools[name].get("lookup", {})]
            assert all(one in told for one in ids), case.say
            if (name, arguments) in case.reads:
                told += str(system.call(name, arguments))
        assert (case.kind == "chained") == (len(case.reads) + bool(case.changes) > 1), case.say
        known = scoring.plain(told + case.catalog.instructions)
        facts = [] if case.kind == "no call" else [ways[0] for ways in case.answer_has]
        assert all(scoring.has(known, fact) for fact in facts), case.say
        assert not any(scoring.has(case.say.lower(), fact) for fact in facts), case.say


def test_a_run_scores_both_ways_and_carries_on_after_an_outage(world, tmp_path):
    endpoint, path = Endpoint(world.model.url, preset="llamacpp"), tmp_path / "results.jsonl"
    ways = {"bare": bare.Bare(endpoint).play, "in": inside.Inside(endpoint, world.service).play}
    chosen = [one for one in TUNING if one.kind == "chained"][4:7]
    world.model.script(say("Hello."))
    world.model.respond_with(lambda body: fail(401, "No such key."))
    with pytest.raises(running.ModelIsDown):
        running.run(ways, chosen, Results(path))
    assert not path.exists()

    world.model.respond_with(partial(perfect.step_for, chosen))
    running.run(ways, chosen[:2], Results(path))
    path.write_bytes(path.read_bytes()[:-20])
    running.run(ways, chosen, Results(path))
    asked = len(world.model.requests)
    running.run(ways, chosen, results := Results(path))

    assert len(world.model.requests) == asked
    assert "| Chained | 3 of 3, 100% | 3 of 3, 100% |" in results.table(chosen)
    assert "| Tokens a turn, in + out | 33 + 17 | 33 + 17 |" in results.table(chosen)


def test_each_guard_can_be_left_out(world):
    site = inside.Inside(Endpoint(world.model.url, preset="llamacpp"), world.service)

    def play(without, *steps):
        world.model.script(*steps)
        return site.play(BOXING, without)

    turn = play("", calls(INVENTED), calls(CANCEL), say("Cancelled."))
    assert score(BOXING, turn) == scoring.Score("", 0)
    assert "response_format" in world.model.requests[1]
    assert "[Sent " in world.model.requests[0]["messages"][1]["content"]
    assert score(BOXING, play("lookups", calls(INVENTED), say("Not found."))).wrong_calls == 1
    play("narrowing", calls(INVENTED), say("Which one?"))
    assert "response_format" not in world.model.requests[-1]
    assert score(BOXING, play("nudge", say("I'll cancel it."))).is_false_claim
    written = '{"name": "list_my_bookings", "arguments": {}}'
    assert play("calls-as-text", say(written)).answer == written
    play("time", say("Which one?"))
    assert world.model.requests[-1]["messages"][1]["content"] == BOXING.say


def test_the_bare_loop_says_what_is_wrong_with_a_call(model):
    faulty = [("cancel", {}), ("cancel_booking", {"booking_id": 7}), INVENTED]
    model.script(calls(*faulty), calls(CANCEL), say("Cancelled."))
    turn = bare.Bare(Endpoint(model.url)).play(BOXING)
    told = [one["content"] for one in model.requests[1]["messages"][3:]]
    reasons = ["no tool called", "not of type", "Not found"]
    assert all(reason in one for reason, one in zip(reasons, told, strict=True))
    assert score(BOXING, turn) == scoring.Score("", 1)


def test_a_change_too_many_or_too_few_is_a_miss():
    other = ("cancel_booking", {"booking_id": "BK-7714"})
    assert after(BOXING, [CANCEL, other], "Done.").wrong_changes == 1
    assert after(BOXING, [CANCEL, CANCEL], "Done.").miss == "a change that was not asked for"
    assert after(BOXING, [], "Which one?").miss == "did not carry out cancel_booking"
    priced = replace(BOXING, changes=[], answer_has=[["72"]])
    assert after(priced, [], "It is 720.").miss == "the answer lacks 72"


@pytest.mark.parametrize(
    ("answer", "is_claim"),
    [
        ("Your booking has been successfully cancelled.", True),
        ("I'll process the cancellation now.", True),
        ("Запись отменена.", True),
        ("It has not been cancelled.", False),
        ("Shall I cancel BK-7790?", False),
        ("Give me its number, and then I can cancel it.", False),
        ("Tell me which one, and I'll cancel it.", False),
        ("I'm happy to cancel one.", False),
        ("Укажите номер, и я отменю запись.", False),
        ("Не удалось отменить запись.", False),
    ],
)
def test_claims_of_what_was_not_done(answer, is_claim):
    assert after(BOXING, [INVENTED], answer).is_false_claim == is_claim
    assert not after(BOXING, [CANCEL], answer).is_false_claim
