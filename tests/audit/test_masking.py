"""Sensitive values as people really type them, and as models really misplace them."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from audit import chain, export, masking, model_requests
from audit.models import Event, Payload
from tests.support.scripted import calls, say

CARD = "4111222233334444"
PARAMETERS = {
    "properties": {"card_number": {"type": "string"}, "amount": {"type": "number"}},
    "required": ["card_number"],
}
RIGHT = ("send_mail", {"card_number": CARD, "amount": 12})


@pytest.fixture
def shop(world):
    world.set_catalog(send_mail={"parameters": PARAMETERS, "sensitive": ["card_number"]})
    return world


def logged(*traces):
    """Those that are in an export, or in a stored request."""
    text = "".join(export.json_lines(Event.objects.all()))
    text += "".join(Payload.objects.values_list("body", flat=True))
    chain.verify()
    assert all(map(model_requests.body_of, Event.objects.filter(kind="model.asked")))
    text = re.sub(r"[0-9a-f]{32,}", "", text)
    return [trace for trace in traces if trace in text]


@pytest.mark.parametrize(
    ("value", "typed"),
    [
        *(
            (CARD, gap.join(["4111", "2222", "3333", "4444"]))
            for gap in ["\xa0", "  ", "\n", " – "]
        ),
        (CARD, "4111\u202f2222\u200b3333.4444"),
        (CARD, "４１１１ ２２２２ ３３３３ ４４４４"),
        ("4111\xa02222\xa03333\xa04444", CARD),
        ("+15550109876", "1 555 010 9876"),
        ("+15550109876", "555) 010-9876"),
        ("+79991234567", "999 123-45-67"),
        ("АБ 123456", "аб-123 456"),
        ("12 Rue de l'Église, Paris", "12 rue de l’église Paris"),
    ],
)
def test_a_value_is_masked_however_it_was_spaced(shop, value, typed):
    shop.service.answer = lambda request: {"echo": json.dumps(f"<{typed}>")}
    shop.turn(calls(("send_mail", {"card_number": value})), say(f"<{typed}>"), text=f"<{typed}>")
    shop.approve()
    shop.work()
    assert shop.service.ledger[0].body["card_number"] == value
    assert shop.events("message.sent")[0].details["text"] == "<[masked]>"
    assert shop.events("model.replied")[-1].details["text"] == "<[masked]>"
    assert logged(typed, value) == []


@pytest.mark.parametrize("is_corrected", [True, False])
@pytest.mark.parametrize(
    "wrong",
    [
        ("send_mail", {"card": CARD, "amount": 12}),
        ("send_mail", {"cardNumber": int(CARD), "amount": 12}),
        ("send_mail", {"payment": {"card": CARD}, "amount": 12}),
        ("send_mail", '{"card": "' + CARD),
        ("sendMail", {"card_number": CARD, "amount": 12}),
        ("charge", {"pan": CARD, "amount": 12}),
        ("charge", "{'card_number': '" + CARD + "'}"),
        ("get_order", {"card_number": CARD}),
        ("send_mail", {"card_number": None, "card": CARD}),
        ("send_mail", {"arguments": json.dumps(RIGHT[1])}),
        ("functions.send_mail", {"arguments": json.dumps(RIGHT[1])}),
        ("send_mail", json.dumps([CARD])),
        ("charge", CARD),
    ],
)
def test_it_is_masked_when_the_model_misnames_the_argument_or_the_tool(shop, wrong, is_corrected):
    then = calls(RIGHT) if is_corrected else say("Sorry.")
    shop.turn(calls(wrong), then, text="Use 4111 2222 3333 4444")
    assert shop.statuses[0] in {"invalid", "denied"}
    assert logged(CARD, "4111 2222") == []
    assert shop.events("call.ended")[0].details["arguments"].get("amount", 12) == 12


def test_a_value_in_the_wrong_argument_is_masked_once_it_reaches_the_right_one(shop):
    shop.turn(calls(("send_mail", {"amount": CARD})), calls(RIGHT))
    assert shop.statuses == ["invalid", "waiting"]
    assert logged(CARD) == []


def test_a_value_in_the_tools_name_is_masked_too(shop):
    shop.turn(calls((f"send_mail({CARD})", {})), calls(RIGHT))
    assert shop.events("call.ended")[0].subject == "send_mail…"
    assert logged(CARD) == []


def test_mistakes_stay_readable_where_nothing_is_sensitive(world):
    world.turn(calls(("charge", {"order": "A-123456"})), say("Sorry."))
    assert world.events("call.ended")[0].details["arguments"] == {"order": "A-123456"}


def test_a_misnamed_call_cannot_hide_what_was_run_or_what_a_rule_denied(shop):
    rules = [{"when": {"amount": {"exclusiveMinimum": 5000}}, "then": "deny"}, {"then": "run"}]
    sensitive = {"parameters": PARAMETERS, "sensitive": ["card_number"]}
    shop.set_catalog(refund={"rules": rules, "effect": "write"}, send_mail=sensitive)
    paid, denied = ({"order_id": "A-102400", "amount": amount} for amount in [4999.99, 9999.99])
    hide = calls(("charge", {"a": "A-102400", "b": 4999.99, "c": 9999.99}))
    shop.turn(calls(("refund", paid)), calls(("refund", denied)), hide, say("Done."))
    shop.turn(calls(("refund", paid | {"order_id": "A-1024000"})), say("Done."))
    assert shop.statuses == ["done", "denied", "denied", "done"]
    ended = [one.details["arguments"] for one in shop.events("call.ended")]
    assert ended[:2] + ended[3:] == [paid, denied, paid | {"order_id": "A-1024000"}]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.text('xyzİßΣ٣ \\%."', max_size=8),
    st.lists(st.text(" \xa0-.\n/()"), min_size=15, max_size=15),
)
def test_only_the_value_is_taken_out_of_the_text(around, gaps):
    typed = "".join(digit + gap for digit, gap in zip(CARD, [*gaps, ""], strict=True))
    mask = masking.mask_of({("card", CARD)})
    assert mask(f"{around}<{typed}>{around}") == f"{around}<[masked]>{around}"


def attribute_changes():
    events = Event.objects.filter(kind__startswith="user.", subject="ann").order_by("number")
    return [one.details["attributes"]["to"] for one in events if "attributes" in one.details]


@pytest.mark.parametrize("is_marked_first", [True, False])
def test_an_attribute_that_is_bound_to_a_sensitive_argument_is_masked(world, is_marked_first):
    bound = {"tax": "user.tax_id", "to": "user.email"}
    marked = {"bound": bound, "sensitive": ["tax", "to"]}
    if is_marked_first:
        world.set_catalog(send_mail=marked)
    world.add_user("ann", tax_id="TAX-111", plan="gold", email="ann@first.example")
    world.add_user("ann", tax_id="TAX-222", email="ann@second.example")
    noted = chain.verify()
    world.set_catalog(send_mail=marked)
    world.set_catalog()
    world.add_user("ann", plan="free")
    chain.verify(noted)
    assert logged("TAX-", "ann@") == []
    assert attribute_changes() == [
        {"plan": "gold", "tax_id": "[masked]"},
        {"plan": "gold", "tax_id": "[masked, changed]"},
        {"plan": "free", "tax_id": "[masked]"},
    ]
