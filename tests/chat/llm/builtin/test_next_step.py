"""What the built-in model may choose to do next."""

from types import SimpleNamespace

import pytest

from chat.llm.builtin import intent, next_step
from chat.llm.builtin.checks.record import Missing, Record
from chat.llm.protocol import (
    FROM_STAFF,
    PREFETCHED,
    AssistantMessage,
    File,
    Note,
    Outcome,
    PastCall,
    Request,
    ToolCall,
    ToolSpec,
    UserMessage,
)

BY_ID = {"parameters": {"required": ["id"]}, "looked_up": {"id": "find"}}
TOOLS = [
    ToolSpec("find", "", {}),
    ToolSpec("show", "", **BY_ID),
    ToolSpec("help", "", {}, is_search=True),
    ToolSpec("cancel", "", is_read=False, **BY_ID),
    ToolSpec("order", "", {}, is_read=False),
]


def did(name, result="[1]", status="done"):
    return AssistantMessage("", [PastCall("key", "", name, {"id": "A-1"}, status, result)])


def asked(text, *after):
    return Request("", [UserMessage(text), *after], TOOLS)


def offered(request, goal, ruled_out=()):
    return next_step.next_step(request, goal, ruled_out, " ".join, lambda: False)


@pytest.mark.parametrize(
    ("request_", "goal", "names"),
    [
        (asked("Hi"), "answer", "answer"),
        (asked("Hi", Note("Nothing says so")), "answer", "find show help answer"),
        (asked("Where is A-1?"), "show", "show find help answer"),
        (asked("Can I return it?", did("find", '{"found": []}')), "find", "help"),
        (asked("Can I return it?", did("help")), "find", "find show answer"),
        (asked("Cancel A-1"), "cancel", "cancel find answer"),
        (asked("Cancel the kettle", did("find")), "cancel", "cancel"),
        (asked("Cancel the kettle", did("find"), Note("Too much")), "cancel", "cancel answer"),
        (asked("Cancel the kettle", did("find", "[]")), "cancel", "cancel find answer"),
        (asked("Cancel A-1 and A-2", did("find")), "cancel", "cancel find answer"),
        (asked("Cancel it", did("find", status="failed")), "cancel", "cancel find answer"),
        (asked("Where is the kettle?", did("find")), "show", "show"),
        (asked("Order one", did("find")), "order", "order show help answer"),
        (asked("Order one", Missing("No size")), "order", next_step.QUESTION),
        (asked("Order one", Missing("No id", is_an_id=True)), "order", "find show help answer"),
        (asked("Cancel A-1", did("cancel")), "cancel", "answer"),
    ],
)
def test_no_change_is_offered_but_the_one_that_the_user_wants(request_, goal, names):
    assert offered(request_, goal) == names


@pytest.mark.parametrize(
    ("goal", "chosen", "taken"),
    [
        ("cancel", "order", "order"),
        ("find", "help", "help"),
        ("find", "order", "answer"),
        ("find", "find", "answer"),
    ],
)
def test_it_goes_on_by_itself_but_not_from_a_question_to_a_change(goal, chosen, taken):
    request = asked("A-1", did(goal))
    assert next_step.next_step(request, goal, (), lambda names: chosen, lambda: True) == taken


def test_a_change_that_is_ruled_out_is_answered_in_words():
    assert offered(asked("Cancel A-1", Note("Never")), "cancel", ["cancel"]) == "answer"


def test_with_no_id_in_sight_the_look_up_comes_first():
    request = asked("Cancel the kettle")
    assert next_step.next_step(request, "cancel", (), lambda names: names[0], bool) == "find"


@pytest.mark.parametrize(("goal", "step"), [("cancel", next_step.UNCHANGED), ("show", "answer")])
def test_words_in_place_of_a_change_say_that_it_was_not_made(goal, step):
    assert next_step.next_step(asked("A-1"), goal, (), lambda names: "answer", bool) == step


def test_answering_takes_a_name_that_no_tool_has():
    request = Request("", [UserMessage("Hi")], [ToolSpec("answer", "", {})])
    assert next_step.answer_among(request.tools).name == "answer_user"


def test_a_question_asks_for_no_change():
    names = intent.tools_for("The user wants to know if it can be cancelled", asked("Can it?"))
    assert names == ["find", "show", "help", "answer"]


def test_no_call_is_made_twice_for_one_message():
    again, new = ToolCall("find", '{"id":"A-1"}'), ToolCall("cancel", '{"id": "A-1"}')
    written = [again, new, new, ToolCall("answer", "{}")]
    assert next_step.new_calls(written, asked("Cancel A-1", did("find"))) == [new]


@pytest.mark.parametrize(("text", "is_added"), [("Отмени", True), ("Cancel", False)])
def test_a_russian_message_gains_its_english_and_stays_russian(text, is_added):
    request = asked(text, did("find"))
    wanted = intent.Intent("The user wants to cancel the last of their orders", "cancel")
    told = intent.with_translation(request, wanted)
    assert (wanted.sentence in told.history[0].text, told.history[1:]) == (is_added, [did("find")])
    assert Record(told).language == Record(request).language


def ended(name, status="done", key="earlier"):
    return Outcome(PastCall(key, "", name, {"id": "B-2"}, status, "[1]"))


@pytest.mark.parametrize("before", [[did("find")], [did("cancel", status="rejected")], []])
def test_a_late_outcome_does_not_take_up_a_message_that_was_answered(before):
    request = asked("Cancel the kettle", *before, AssistantMessage("No."), ended("order"))
    assert offered(request, "cancel") == "answer"


@pytest.mark.parametrize(
    ("happened", "names"),
    [
        ([did("cancel", status="rejected"), ended("order")], ["cancel"]),
        ([ended("cancel", "rejected", "key"), ended("order")], ["cancel"]),
        ([did("cancel", status="rejected"), AssistantMessage("Not done."), ended("order")], []),
        ([did("cancel", status="waiting"), ended("cancel", key="key")], []),
    ],
)
def test_a_late_outcome_hides_no_setback_that_is_yet_to_be_told(happened, names):
    assert [call.name for call in Record(asked("Cancel", *happened)).setbacks] == names


@pytest.mark.parametrize("origin", [PREFETCHED, FROM_STAFF])
def test_a_look_up_that_the_model_did_not_choose_forces_no_change(origin):
    looked_up = AssistantMessage("", did("find").calls, origin)
    assert offered(asked("Cancel the kettle", looked_up), "cancel") == "cancel answer"


def test_a_change_whose_look_up_is_not_on_offer_is_not_forced():
    tools = [*TOOLS[1:], ToolSpec("find_tools", "", {})]
    request = Request("", [UserMessage("Cancel the kettle"), did("find_tools")], tools)
    assert offered(request, "cancel") == "cancel answer"


def test_a_file_that_a_tool_returned_is_no_reason_to_go_on():
    files = Note("Returned", [File({"file": "receipt.png"})])
    assert offered(asked("Cancel A-1", did("cancel"), files), "cancel") == "answer"


@pytest.mark.parametrize(
    ("text", "status", "step"),
    [
        ("Cancel a-1", "done", "answer"),
        ("Cancel A-1", "rejected", next_step.UNCHANGED),
        ("Cancel A-12", "done", next_step.UNCHANGED),
        ("Cancel the kettle too", "done", next_step.UNCHANGED),
    ],
)
def test_a_change_that_was_made_earlier_is_not_denied(text, status, step):
    request = asked("Cancel A-1", did("cancel", status=status), UserMessage(text))
    assert next_step.next_step(request, "cancel", (), lambda names: "answer", bool) == step


@pytest.mark.parametrize(("rest", "tool"), [(None, "cancel"), (" to cancel", "")])
def test_a_refusal_by_the_server_is_no_intent(rest, tool):
    server = SimpleNamespace(go_on=lambda *_, **__: rest, choose=lambda *_: tool)
    assert intent.intent_in("Prompt", asked("Cancel"), server, print) is None
