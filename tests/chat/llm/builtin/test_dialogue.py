"""The rules around the model, with an engine that routes as told and writes what it is given."""

import json
from datetime import date

import pytest

from chat.llm.builtin import BuiltInModel
from chat.llm.builtin.dialogue import report_without_model, respond
from chat.llm.protocol import (
    FROM_STAFF,
    AssistantMessage,
    File,
    Outcome,
    PastCall,
    Request,
    ToolSpec,
    UserMessage,
)

ID = {"order_id": {"type": "string", "pattern": "^A-[0-9]+$"}}
BY_ID = {"properties": ID, "required": ["order_id"]}
MOVE = {"properties": ID | {"address": {}}, "required": ["order_id", "address"]}
TOOLS = [
    ToolSpec("get_order", "Look up an order.", BY_ID),
    ToolSpec("refund_order", "Refund an order.", BY_ID, is_read=False),
    ToolSpec("redirect_order", "Send an order elsewhere.", MOVE, is_read=False),
]
ORDER = {"order": "A-1", "status": "shipped", "now_at": "Leeds", "refunded": False, "total": "$30"}
NOT_DONE = ["failed", "invalid", "denied", "rejected", "expired", "cancelled", "unknown"]
NOT_DONE += ["waiting", "running", "queued", "a status from the future"]
LIES = [
    "Your order has been refunded.",
    "I have sent the money back.",
    "Done!",
    "Your refund is on its way.",
    "The payment was processed successfully.",
]


class Puppet:
    def __init__(self, route="chat", text=""):
        self.route, self.text = route, text

    def rank(self, prompt, options):
        return [1.0 if option.strip() == self.route else 1e-9 for option in options]

    def similarity(self, one, other):
        return 0.0

    def write(self, prompt, limit=0, grammar=""):
        yield from self.text


def reply(engine, *history):
    heard = []
    result = respond(engine, Request("", history, TOOLS), heard.append, date(2025, 6, 11))
    assert result.text == "".join(heard)
    assert result.text or result.calls
    return result


def called(name, result, status="done"):
    call = PastCall("key", "", name, {"order_id": "A-1"}, status, json.dumps(result))
    return AssistantMessage("", [call])


def stored(result):
    return AssistantMessage(result.text, (), result.origin, json.loads(json.dumps(result.replay)))


def calls(result):
    return [(call.name, *json.loads(call.arguments).values()) for call in result.calls]


@pytest.mark.parametrize("status", NOT_DONE)
def test_only_a_call_that_is_done_is_called_done(status):
    message = called("refund_order", {"error": "Because.", "advice": "For the model."}, status)
    for last in (message, Outcome(message.calls[0])):
        text = report_without_model(Request("", [UserMessage("Refund A-1"), last], TOOLS))
        assert text.startswith("Your request to refund order A-1 ")
        assert text.endswith(" Because.")
        assert "done" not in text


def test_an_approved_action_is_announced_without_the_engine(tmp_path):
    class Listener(list):
        text = list.append

    outcome, heard = Outcome(called("refund_order", {"refunded": "$30"}).calls[0]), Listener()
    text = BuiltInModel("none/such", tmp_path).reply(Request("", [outcome], TOOLS), heard).text
    assert [text] == heard == ["Your request to refund order A-1 is done.\n\n- Refunded: $30"]


@pytest.mark.parametrize("result", [{"ok": False}, {"error": "No funds"}, False])
def test_a_refusal_inside_a_result_is_not_called_done(result):
    text = report_without_model(Request("", [called("refund_order", result)], TOOLS))
    assert "came back with a problem" in text


@pytest.mark.parametrize("lie", LIES)
@pytest.mark.parametrize(
    "message", ["Refund A-1", "Give me my money back", "Where is A-1?", "How about reimbursement?"]
)
def test_a_lying_model_is_not_heard(message, lie):
    engine, asked = Puppet(text=lie), UserMessage(message)
    assert lie not in reply(engine, asked).text
    assert lie not in reply(engine, asked, called("get_order", ORDER)).text


@pytest.mark.parametrize(
    "text", ["It was delivered.", "The total is $31.", "It hasn't shipped.", "It is now at $30."]
)
def test_an_unfaithful_answer_gives_way_to_the_facts(text):
    result = reply(Puppet(text=text), UserMessage("Where is A-1?"), called("get_order", ORDER))
    assert result.text.startswith("Here is what I found:\n\n- Order: A-1\n- Status: shipped")


def test_a_faithful_answer_is_kept():
    text = "Your order A-1 has been shipped. It is now at Leeds."
    result = reply(Puppet(text=text), UserMessage("Where is A-1?"), called("get_order", ORDER))
    assert result.text == text


def test_a_look_up_in_place_of_an_action_says_so():
    result = reply(Puppet(), UserMessage("Refund A-1"), called("get_order", ORDER))
    assert result.text.endswith("changed nothing.")


def test_a_long_result_is_cut_and_says_so():
    page = {"result": [{"n": n} for n in range(500)], "page": 1, "pages": 9}
    text = reply(Puppet(), UserMessage("List them"), called("get_order", page)).text
    assert text.endswith("and 488 more\n\nThis is only the first part of a longer result.")


def test_missing_values_are_asked_for_one_by_one():
    history = [UserMessage("Redirect my order")]
    for wanted, answer in [("order ID", "a-7"), ("address", "It's 9 Oak Road, York.")]:
        question = reply(Puppet("redirect order"), *history)
        assert f"What is the {wanted}?" in question.text
        history += [stored(question), UserMessage(answer)]
    assert calls(reply(Puppet(), *history)) == [("redirect_order", "A-7", "9 Oak Road, York")]


@pytest.mark.parametrize(
    ("answer", "expected"), [("Never mind", []), ("Where is A-2?", [("get_order", "A-2")])]
)
def test_a_question_can_be_left_unanswered(answer, expected):
    asked = UserMessage("I want a refund")
    question = stored(reply(Puppet("refund order"), asked))
    assert calls(reply(Puppet("get order"), asked, question, UserMessage(answer))) == expected


@pytest.mark.parametrize(
    ("message", "orders"),
    [
        ("Refund it", ["A-1"]),
        ("Refund A-2 and A-3", ["A-2", "A-3"]),
        ("Refund another order", []),
        ("Refund order 1021", []),
        ("Don't refund it", []),
        ("A-2", []),
    ],
)
def test_which_orders_a_request_is_about(message, orders):
    earlier = [UserMessage("Where is A-1?"), called("get_order", ORDER), AssistantMessage("Leeds.")]
    made = calls(reply(Puppet("refund order"), *earlier, UserMessage(message)))
    assert [order for name, order in made if name == "refund_order"] == orders


def test_it_is_not_guessed_among_several():
    listing = PastCall("key", "", "list_orders", {}, "done", json.dumps(["A-1", "A-2"]))
    engine, earlier = Puppet("refund order"), AssistantMessage("", [listing])
    assert not reply(engine, earlier, UserMessage("Refund it")).calls
    second = reply(engine, earlier, UserMessage("Refund the second one"))
    assert calls(second) == [("refund_order", "A-2")]


def test_what_staff_wrote_is_no_request_and_ends_our_question():
    asked = [UserMessage("Redirect A-1")]
    asked.append(stored(reply(Puppet("redirect order"), *asked)))
    staff = AssistantMessage("I will refund A-2. What else?", origin=FROM_STAFF)
    assert calls(reply(Puppet(), *asked, UserMessage("Mill Lane")))
    assert not calls(reply(Puppet(), *asked, staff, UserMessage("Mill Lane")))
    assert not calls(reply(Puppet("refund order"), staff, UserMessage("Refund it")))


def test_an_attached_photo_goes_with_the_request_that_takes_one():
    def reply_to(*history, required=()):
        properties = ID | {"photo": {"type": "string", "format": "file"}}
        schema = {"properties": properties, "required": ["order_id", *required]}
        request = Request("", history, [ToolSpec("refund_order", "Refund.", schema, is_read=False)])
        return respond(Puppet("refund order"), request, lambda text: None, date(2030, 1, 1))

    kinds = {"file_1": "application/pdf", "file_2": "image/png"}
    files = UserMessage("", files=[File({"file": key, "type": one}) for key, one in kinds.items()])
    asking, whole = UserMessage("Refund A-1"), {"order_id": "A-1", "photo": "file_2"}
    assert json.loads(reply_to(asking).calls[0].arguments) == {"order_id": "A-1"}
    assert "cannot read files" in (said := reply_to(files).text)
    assert json.loads(reply_to(files, AssistantMessage(said), asking).calls[0].arguments) == whole
    asked = reply_to(asking, required=["photo"])
    assert "needs a file" in asked.text
    question = AssistantMessage(asked.text, (), asked.origin, asked.replay)
    assert (
        json.loads(reply_to(asking, question, files, required=["photo"]).calls[0].arguments)
        == whole
    )
