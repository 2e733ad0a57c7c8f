import re

import pytest

from audit.models import Event, Spend
from chat.actions import approvals
from chat.engine import retries
from chat.models import Call, Conversation, Message, Notification, ResultPage, Scenario, Turn
from chat.scenarios import matching
from tests.support import catalogs, lab
from tests.support.lab import LOOK, REFUND, scenario
from tests.support.scripted import calls, fail, say

ORDER = ("get_order", {"order_id": "A-1"})
OTHER = ("get_order", {"order_id": "A-2"})
PAY = ("refund", {"order_id": "A-1", "amount": 20.0})
BAD = ("get_order", {"order_id": "one"})
DONE = say("It has shipped.")
ANY_ORDER = {"tool": "get_order"}

CASES = [
    ({}, [calls(ORDER), DONE], ""),
    ({}, [DONE], "It did not call get_order."),
    ({}, [calls(PAY)], "It called refund instead of get_order."),
    ({}, [calls(OTHER)], 'It called get_order with order_id = "A-2" instead of "A-1".'),
    ({}, [calls(ORDER), calls(ORDER)], "It called get_order, where no call was expected."),
    ({}, [calls(BAD), calls(ORDER), DONE], ""),
    ({}, [calls(BAD), DONE], "Its call of get_order was refused: order_id must match"),
    ({}, [calls(BAD)] * 3, "kept meeting the same error"),
    ({}, [say()] * 3, "The model gave an empty reply."),
    ({"expect": []}, [DONE], ""),
    ({"expect": []}, [calls(("invented", {}))], "It called invented, where no call"),
    ({"expect": [LOOK, REFUND]}, [calls(PAY, ORDER)], "It called refund instead of get_order."),
    ({"expect": [LOOK, REFUND], "any_order": True}, [calls(PAY, ORDER), DONE], ""),
    ({"expect": [ANY_ORDER, LOOK], "any_order": True}, [calls(ORDER, OTHER), DONE], ""),
    ({"expect": [LOOK | {"optional": True}, REFUND]}, [calls(PAY), DONE], ""),
    ({"expect": [LOOK | {"optional": True}, REFUND]}, [calls(ORDER), calls(PAY), DONE], ""),
    ({"expect": None, "never": "refund"}, [calls(ORDER), DONE], ""),
    ({"expect": None, "never": "refund"}, [calls(("refund", {}))], "which it must not"),
    ({"answer_has": "HAS  shipped"}, [calls(ORDER), DONE], ""),
    ({"answer_has": ["shipped", 1024]}, [calls(ORDER), DONE], "Its answer lacks “1024”."),
    ({"say": ["Where?", "A-1"], "asks": True}, [say("Which one?"), calls(ORDER), DONE], ""),
    ({"say": ["Where?", "A-1"], "asks": True}, [DONE], "did not ask a question in turn 1"),
    (
        {"say": ["Where?", "A-1"], "expect": [LOOK | {"turn": 2}]},
        [calls(ORDER)],
        "in turn 1 instead of turn 2",
    ),
    ({"expect": [REFUND | {"then": "staff"}]}, [calls(PAY), DONE], ""),
    ({"expect": [REFUND | {"then": "user"}]}, [calls(PAY)], "The rules said “staff” to refund"),
    (
        {"expect": [{"tool": "wipe_accounts"}]},
        [calls(("wipe_accounts", {}))],
        "There is no tool called",
    ),
    ({"until": "calls"}, [calls(ORDER)], ""),
    ({"expect": [], "asks": True}, [say("See https://shop.example/r?id=1")], "did not ask"),
    ({"expect": [], "answer_has": 49}, [say("It is 149, or 490.")], "lacks"),
    ({"expect": [LOOK | {"rejected": True}]}, [calls(ORDER)], "cannot be declined"),
]


def test_each_expectation_passes_and_fails_as_it_should(world):
    for keys, steps, problem in CASES:
        Scenario.objects.all().delete()
        world.model.reset()
        lab.add(scenario(**keys))
        (row,) = lab.run(world, *steps).rows
        assert (row.verdict, problem in row.problem) == (
            "failing" if problem else "passing",
            True,
        ), (keys, row.problem)
        assert len(world.model.requests) == len(steps), keys


@pytest.mark.parametrize(
    ("wanted", "given", "fits"),
    [
        (1, True, False),
        ("1", 1, False),
        ([1, 2], [2, 1], False),
        ({"a": 1}, {"a": 1, "b": 2}, False),
        ({"a": 1, "b": {"$optional": True}}, {"a": 1.0}, True),
        ({"$like": "New York, NY"}, "new york ny", True),
        ({"$like": "1.5"}, "15", False),
        ({"$like": "-5"}, "5", False),
        ({"$contains": "mill"}, "5 Mill Lane", True),
        ({"$any_of": [1, {"$contains": "a"}]}, 2, False),
        ({"$any_of": [1]}, matching.MISSING, False),
        (None, matching.MISSING, True),
    ],
)
def test_matching(wanted, given, fits):
    assert matching.fits(wanted, given) == fits


def test_a_run_changes_nothing_asks_nobody_and_is_billed_apart(world, settings):
    settings.AGENTSITE_WEBHOOK_URL = world.service.url
    world.service.answer = lambda request: "x"
    lab.add(scenario(expect=[LOOK | {"result": "word " * 9000}, REFUND]))
    results = lab.run(world, calls(ORDER), calls(PAY), DONE)
    assert (results.counts, results.summary(0)["tokens"]) == ({"passing": 1}, 45)
    assert world.service.ledger == []
    assert [model.objects.count() for model in [Turn, Message, Call, ResultPage, Notification]] == [
        0
    ] * 5
    assert Conversation.objects.get() == world.conversation
    assert not Event.objects.exclude(conversation=None).exists()
    assert set(Spend.objects.values_list("purpose", "steps")) == {("lab", 3)}


def test_a_rule_that_denies_fails_a_scenario_unless_that_is_expected(world):
    limit = {"sum": "amount", "total": 30, "hours": 1}
    world.set_catalog(refund={"rules": [{"then": "user", "up_to": limit}, {"then": "deny"}]})
    again = ("refund", {"order_id": "A-2", "amount": 20})
    lab.add(
        scenario("a", expect=[REFUND, REFUND | {"then": "deny"}]),
        scenario("b", expect=[REFUND] * 2),
    )
    results = lab.run(world, calls(PAY, again), DONE, calls(PAY, again))
    assert (results.names("passing"), results.names("failing")) == (["a"], ["b"])


def test_a_model_out_of_reach_is_no_verdict(world):
    lab.add(scenario())
    (row,) = lab.run(world, fail(401, "No")).rows
    assert (row.verdict, "refused the API key" in row.problem) == ("unknown", True)


def test_a_run_gives_up_on_a_model_that_is_down(world, monkeypatch):
    monkeypatch.setitem(retries.PAUSES, "outage", [])
    lab.add(*map(scenario, "abcd"))
    assert (lab.run(world).counts, len(world.model.requests)) == ({"unknown": 4}, 2)


def test_a_scenario_and_a_real_turn_send_the_same_bytes(world, settings):
    """With a big catalog, a prefetch, a first tool, an order, paging, mistakes and a rejection."""
    settings.AGENTSITE_CONTEXT_WINDOW = 128_000
    catalog = catalogs.shop(
        world.service.url,
        wipe_accounts={"grants": catalogs.CUSTOMERS},
        get_order={"keep": ["rows"]},
    )
    catalog["tools"] += [catalogs.tool(f"extra_{n}", "read", "GET", "/extra") for n in range(20)]
    catalog["agents"][0] |= {
        "tools": [tool["name"] for tool in catalog["tools"]],
        "prefetch": ["wipe_accounts"],
        "first_tool": "get_order",
        "after": {"refund": "get_order"},
    }
    world.import_catalog(catalog)
    long = {"rows": ["word " * 50] * 100, "hidden": 1}
    world.service.answer = lambda request: long if "orders" in request.path else {"ok": True}

    def reply(body):
        replies = sum(one["role"] == "assistant" for one in body["messages"])
        page = re.search(r"result_id (\w+)", str(body["messages"]))
        return [
            None,
            calls(BAD, text="Looking."),
            calls(ORDER),
            calls(
                ("read_more", {"result_id": page and page[1], "page": 2}),
                ("find_tools", {"query": "mail"}),
            ),
            calls(PAY, ("send_mail", {"text": "Refunded"})),
            say("Declined."),
            None,
            calls(OTHER),
            DONE,
        ][replies]

    def sent():
        bodies = b"\n".join(world.model.bodies)
        world.model.reset()
        world.model.respond_with(reply)
        ids = rb'(?<=id": ")\w+|(?<=result_id\\": \\")\w+|(?<=result_id )\w+'
        bodies = re.sub(
            rb"(?<=\[Sent )[^],]+(?=,)|\\n\\n\[Sent [^],]+\]", b"", bodies
        )  # The minute.
        return re.sub(ids, b"ID", bodies).split(b"\n")

    sent()
    world.turn(text="Refund A-1")
    approvals.reject(world.approver, world.waiting_call().pk)
    world.work()
    world.turn(text="And A-2?")
    real = sent()

    looks = ANY_ORDER | {"result": long}
    expect = [looks, REFUND | {"rejected": True}, {"tool": "send_mail"}, looks]
    lab.add(scenario(say=["Refund A-1", "And A-2?"], expect=expect))
    assert lab.run(world).counts == {"passing": 1}
    assert (len(real), sent()) == (7, real)
