"""What a running limit counts when rules change and conversations are erased."""

from datetime import timedelta

import pytest
from django.utils import timezone

from audit import log
from chat.actions import erasure
from chat.calls import backtest, limits
from chat.models import Conversation, ErasedCall
from tests.support.scripted import calls, say
from tools_admin.definitions.tool_and_agent import Rule
from tools_admin.models import Tool

PARAMETERS = {
    "properties": {
        "amount": {"type": "number"},
        "currency": {"type": "string", "enum": ["USD", "EUR"], "default": "USD"},
        "payee": {"type": "string"},
        "pin": {"type": "integer"},
    },
    "required": ["amount", "payee"],
}
RUN, DENY = {"then": "run"}, {"then": "deny"}


def up_to(total, then="run", **when):
    return {"when": when, "then": then, "up_to": {"sum": "amount", "total": total, "hours": 24}}


def set_rules(world, *rules):
    world.set_catalog(add_note={"parameters": PARAMETERS, "rules": rules, "sensitive": ["pin"]})


def pay(world, amount, **more):
    world.model.respond_with(lambda body: say("Noted."))
    world.new_conversation()
    world.turn(calls(("add_note", {"amount": amount, "payee": "Ada Quill", **more})))
    return world.conversation.calls.get().then


def tried(*rules):
    tool = Tool.objects.get(name="add_note")
    proposed = tool.live.definition.model_copy(update={"rules": [Rule(**one) for one in rules]})
    return [trial.ruling.then for trial in reversed(backtest.try_rules(tool, proposed))]


def erase_all():
    assert erasure.erase(log.SYSTEM, Conversation.objects.all())


@pytest.mark.parametrize("is_erased", [False, True])
@pytest.mark.parametrize(
    ("before", "rules", "amount", "then"),
    [
        ([80], [up_to(100), DENY], 85, "deny"),
        ([80], [up_to(100), DENY], 20, "run"),
        ([150], [up_to(100), DENY], 1, "deny"),
        ([80, 85], [up_to(100), DENY], 15, "deny"),
        ([80], [up_to(100, currency={"const": "USD"}), DENY], 85, "deny"),
        ([80], [up_to(100, payee={"pattern": "^Ada"}), DENY], 85, "deny"),
        ([80], [up_to(100, amount={"maximum": 50}), DENY], 50, "run"),
        ([80], [{"when": {"amount": {"minimum": 70}}, "then": "user"}, up_to(100)], 60, "run"),
        ([80, 85], [up_to(100), up_to(150, "staff"), DENY], 60, "staff"),
        ([80, 85], [up_to(100), up_to(150, "staff"), DENY], 70, "deny"),
    ],
)
def test_a_new_limit_counts_the_calls_that_it_would_have_matched(
    world, before, rules, amount, then, is_erased
):
    set_rules(world, RUN)
    for one in before:
        pay(world, one)
    if is_erased:
        erase_all()
    set_rules(world, *rules)
    assert pay(world, amount) == then
    assert tried(*rules)[-1] == then


def test_a_call_in_another_currency_is_not_counted(world):
    set_rules(world, RUN)
    pay(world, 80, currency="EUR")
    erase_all()
    set_rules(world, up_to(100, currency={"const": "USD"}), DENY)
    assert pay(world, 85) == "run"


def test_the_trial_shows_what_would_have_run_had_the_rules_decided_every_call(world):
    set_rules(world, RUN)
    for amount in [60, 61, 30]:
        pay(world, amount)
    assert tried(up_to(100), DENY) == ["run", "deny", "run"]


def test_erasing_keeps_the_amount_for_a_time_and_none_of_the_words(world):
    set_rules(world, up_to(100), DENY)
    pay(world, 80, currency="EUR", pin=4711)
    erase_all()
    assert [pay(world, 85), pay(world, 20)] == ["deny", "run"]
    limits.forget_old_amounts()
    assert ErasedCall.objects.get().arguments == {"amount": 80, "currency": "EUR"}
    ErasedCall.objects.update(kept_until=timezone.now() - timedelta(seconds=1))
    limits.forget_old_amounts()
    assert not ErasedCall.objects.exists()
