"""A running tool's question reaches its user, and the answer reaches the tool."""

from datetime import timedelta

import pytest
from django.core.management import call_command
from django.test import Client
from django.utils import timezone

from chat.actions import answers, approvals, messaging
from chat.api import content
from chat.engine import asking
from chat.exceptions import Conflict, Forbidden, Invalid, NotFound
from chat.models import Call, approval_queue
from chat.rendering.question_form import QuestionForm, answer_rows
from chat.runtime import process
from tests.support import catalogs, mcp_program
from tests.support.scripted import calls, say
from tests.support.waiting import until
from tools_admin.sources import registry
from tools_admin.sources.base import Kind
from tools_admin.sources.questions import Answer, Question

SEATS = {"type": "integer", "title": "<b>Seats</b>", "minimum": 1, "maximum": 9}
FORM = Question("How <many>?", {"properties": {"seats": SEATS}, "required": ["seats"]})


class Curious(Kind):
    name, label = "curious", "Curious"

    def __init__(self):
        self.questions, self.answers, self.approvers = [FORM], [], []

    def run(self, asked):
        self.approvers.append(asked.approvers)
        self.answers += [asked.ask(question) for question in self.questions]
        return {"action": self.answers[-1].action}, False


@pytest.fixture
def tool(world, monkeypatch):
    monkeypatch.setattr(registry, "KINDS", [*registry.KINDS, kind := Curious()])
    monkeypatch.setattr(asking, "LOOK_SECONDS", 0.01)
    monkeypatch.setattr("chat.engine.tool_step.QUICK_SECONDS", 0.01)
    yield kind
    process.wind_down(10)
    process.stopping.clear()


def signed_in(person):
    client = Client()
    client.force_login(person)
    return client


def add_tool(world, then="run", effect="write", **more):
    source = {"name": "desk", "kind": "curious", "base_url": "http://127.0.0.1"}
    tool = {"name": "book", "source": "desk", "description": "Books.", "target": {"a": 1}}
    tool |= {"effect": effect, "rules": [{"then": then}], "grants": catalogs.CUSTOMERS}
    world.import_catalog({"sources": [source], "tools": [tool | more]})
    world.set_agent(tools=["book"])


def start(world, *arguments, **more):
    add_tool(world, *arguments, **more)
    world.turn(calls(("book", {})), say("Over."))


def asked(world):
    until(lambda: world.conversation.calls.get().is_asking)
    return world.conversation.calls.get()


def reply(world, action="accept", **given):
    call = asked(world)
    answers.answer(world.customer, call.pk, call.question["id"], Answer(action, given))
    return call


def press_send(world, *typed):
    call = asked(world)
    form = {f"answer-{n}": one for n, one in enumerate(typed)} | {"question": call.question["id"]}
    sent = signed_in(world.customer).post(f"/calls/{call.pk}/answer/", form)
    assert (sent.status_code, sent["HX-Reswap"]) == (200, "outerHTML")


def finish(world):
    until(lambda: world.statuses != ["running"] and not process.busy_threads)
    world.work()


def test_a_typed_yes_is_no_answer_and_leaves_the_question_open(world, tool):
    start(world)
    asked(world)
    world.send("Yes")
    assert "Answer its question on its card" in world.last_text
    reply(world, seats="2")
    finish(world)
    assert tool.answers == [Answer("accept", {"seats": 2})]


@pytest.mark.parametrize("effect", ["read", "write"])
def test_the_worker_is_free_while_the_user_answers(world, tool, effect):
    start(world, effect=effect)
    assert (world.status, world.statuses) == ("waiting", ["running"])
    call = reply(world, seats="2")
    finish(world)
    assert tool.answers == [Answer("accept", {"seats": 2})]
    assert (world.status, world.told) == ("idle", [{"action": "accept"}])
    assert world.events("call.asked")[0].details["text"] == FORM.message
    assert world.events("call.replied")[0].details["answer"] == {"seats": 2}

    answers.answer(world.customer, call.pk, call.question["id"], Answer("accept", {"seats": 2}))
    with pytest.raises(Conflict):
        answers.answer(world.customer, call.pk, call.question["id"], Answer("decline"))
    assert len(world.events("call.replied")) == 1


def test_only_its_user_answers_and_only_within_the_form(world, tool):
    start(world)
    call = asked(world)
    for person, given, refusal in [
        (world.approver, {"seats": 2}, Forbidden),
        (world.add_user("other", "customers"), {"seats": 2}, NotFound),
        (world.customer, {"seats": 10}, Invalid),
        (world.customer, {"seats": 2, "free": True}, Invalid),
    ]:
        with pytest.raises(refusal):
            answers.answer(person, call.pk, call.question["id"], Answer("accept", given))
    with pytest.raises(Conflict):
        answers.answer(world.customer, call.pk, "an earlier one", Answer("accept", {"seats": 2}))
    with pytest.raises(Conflict):
        approvals.approve(world.customer, call.pk, call.digest)
    assert asked(world).question == call.question


def test_the_tools_time_stands_still_while_the_user_has_the_question(world, tool):
    start(world, timeout=0.5)
    began = asked(world).sent_at
    until(lambda: timezone.now() > began + timedelta(seconds=0.7))
    reply(world, "decline")
    finish(world)
    assert (world.statuses, tool.answers) == (["done"], [Answer("decline")])


@pytest.mark.parametrize("cause", ["time", "message", "stop", "shutdown"])
def test_an_unanswered_question_is_cancelled_and_the_outcome_recorded(world, tool, cause):
    start(world)
    asked(world)
    if cause == "time":
        Call.objects.update(expires_at=timezone.now())
    elif cause == "message":
        world.model.script(say("Yes."), say("Over."))
        world.send("Never mind")
    elif cause == "stop":
        messaging.stop(world.customer, world.conversation.pk)
    else:
        process.wind_down(10)
        process.stopping.clear()
    finish(world)
    assert (world.statuses, tool.answers) == (["done"], [Answer("cancel")])


@pytest.mark.parametrize(("effect", "status"), [("write", "unknown"), ("read", "queued")])
def test_a_question_whose_process_died_is_not_left_open(world, tool, monkeypatch, effect, status):
    monkeypatch.setattr("chat.engine.tool_step.renew_leases", lambda held: None)
    start(world, effect=effect)
    asked(world)
    world.let_leases_lapse()
    assert (world.statuses, world.status) == ([status], "running")
    until(lambda: tool.answers == [Answer("cancel")])


@pytest.mark.parametrize("approves", [True, False])
def test_an_answer_to_a_call_that_staff_approved_goes_to_staff_too(world, tool, approves):
    start(world, "staff")
    world.approve()
    world.work()
    before = reply(world, seats=9)
    [call] = approval_queue.open_to(world.approver)
    assert (tool.answers, tool.approvers) == ([], [("approver",)])
    page = signed_in(world.approver).get("/admin/approvals/?kind=waiting").text
    assert "How &lt;many&gt;?" in page
    assert "<bdi>9</bdi>" in page
    with pytest.raises(Conflict):
        approvals.approve(world.approver, call.pk, before.digest)
    with pytest.raises(Forbidden):
        approvals.approve(world.customer, call.pk, call.digest)
    with pytest.raises(Conflict):
        answers.answer(world.customer, call.pk, call.question["id"], Answer("accept", {"seats": 1}))
    if approves:
        approvals.approve(world.approver, call.pk, call.digest)
    else:
        approvals.reject(world.approver, call.pk)
    finish(world)
    assert tool.answers == [Answer("accept", {"seats": 9}) if approves else Answer("decline")]
    assert not approval_queue.open_to(world.approver)


def test_each_kind_of_field_goes_from_the_page_to_the_tool(world, tool):
    titled = [{"const": "w", "title": "Window"}, {"const": "a", "title": "Aisle"}]
    fields = {
        "seats": SEATS,
        "price": {"type": "number"},
        "meal": {"type": "boolean", "default": True},
        "side": {"type": "string", "oneOf": titled},
        "extras": {"type": "array", "items": {"anyOf": titled}},
        "class": {"type": "string", "enum": ["1", "2"], "enumNames": ["First", "Second"]},
        "day": {"type": "string", "format": "date"},
        "at": {"type": "string", "format": "date-time"},
        "note": {"type": "string", "description": "<i>Any</i>"},
    }
    tool.questions = [Question(FORM.message, {"properties": fields, "required": ["seats"]})]
    start(world)
    call, client = asked(world), signed_in(world.customer)
    page = client.get(f"/chat/{world.conversation.pk}/").text
    for text in ["How &lt;many&gt;?", "&lt;b&gt;Seats", "&lt;i&gt;Any", "Window", "Second"]:
        assert text in page
    assert content.of_call(call)["question"]["schema"]["properties"] == fields

    typed = ["3", "10.10", "", "a", ["w", "a"], "2", "2027-03-01", "2027-03-01T09:30", ""]
    form = {f"answer-{n}": one for n, one in enumerate(typed)} | {"question": call.question["id"]}
    refused = client.post(f"/calls/{call.pk}/answer/", form | {"answer-0": "12"}).text
    assert "Seats&lt;/b&gt;: Ensure this value is less than or equal to 9." in refused
    client.post(f"/calls/{call.pk}/answer/", form)
    finish(world)
    assert tool.answers[0].content == {
        **{"seats": 3, "price": 10.1, "meal": False, "side": "a", "extras": ["w", "a"]},
        **{"class": "2", "day": "2027-03-01", "at": "2027-03-01T09:30:00+00:00"},
    }


def test_a_page_to_visit_is_a_link_that_names_its_host(world, tool):
    tool.questions = [Question("Pay first.", url="https://pаy.example/?a=1&b=2")]
    start(world)
    asked(world)
    page = signed_in(world.customer).get(f"/chat/{world.conversation.pk}/").text
    assert 'rel="noopener noreferrer">Open xn--py-7kc.example</a>' in page
    press_send(world)
    finish(world)
    assert tool.answers == [Answer("accept")]


def test_a_question_with_no_fields_is_a_plain_yes_or_no(world, tool):
    tool.questions = [Question("Are you sure?")]
    start(world)
    press_send(world)
    finish(world)
    assert tool.answers == [Answer("accept", {})]


@pytest.mark.parametrize(
    ("part", "typed", "said"),
    [
        ({"type": "array", "items": {"enum": ["a", "b"]}, "maxItems": 1}, ["a", "b"], "at most 1."),
        ({"type": "array", "items": {"enum": ["a", "b"]}, "minItems": 2}, ["a"], "at least 2."),
        ({"type": "integer"}, "1.5", "Enter a whole number."),
        ({"type": "string", "pattern": "^a"}, "b", "Enter a valid value."),
    ],
)
def test_a_wrong_answer_is_named_as_the_form_names_it(part, typed, said):
    question = {"id": "1", "schema": {"properties": {"fld_7": part | {"title": "Extras"}}}}
    with pytest.raises(Invalid, match=f"^Extras: .*{said}$"):
        QuestionForm(question, {"answer-0": typed}).content()


def test_an_answer_is_shown_in_the_words_of_its_form():
    extras = {"type": "array", "items": {"anyOf": [{"const": "x1", "title": "Wi-Fi"}]}}
    fields = {"fld_7": extras | {"title": "Extras"}, "has_dog": {"type": "boolean"}}
    question = {"schema": {"properties": fields}, "content": {"fld_7": ["x1"], "has_dog": False}}
    assert answer_rows(question) == [("Extras", "Wi-Fi"), ("Has dog", "No")]


def start_at_a_server(world, **arguments):
    source = {"name": "desk", "kind": "mcp", "command": mcp_program.COMMAND}
    entry = {"name": "ask", "source": "desk", "remote": "ask", "description": "Asks."}
    entry |= {"effect": "write", "rules": [{"then": "run"}], "grants": catalogs.CUSTOMERS}
    world.import_catalog({"sources": [source], "tools": [entry | {"fixed": arguments}]})
    world.set_agent(tools=["ask"])
    world.turn(calls(("ask", {})), say("Over."))


def test_an_mcp_servers_question_is_answered_from_the_page(world, tool):
    start_at_a_server(world, text="Who is it for?")
    assert asked(world).question["message"] == "Who is it for?"
    press_send(world, "Ann")
    finish(world)
    assert world.told == [{"action": "accept", "content": {"name": "Ann"}}]


def test_a_question_closes_when_its_server_stops_waiting(world, tool, tmp_path):
    start_at_a_server(world, text="Who?", gives_up=str(tmp_path / "now"))
    asked(world)
    (tmp_path / "now").touch()
    finish(world)
    assert (world.statuses, world.told) == (["done"], ["Too late."])
    assert world.events("call.replied")[0].details["action"] == "cancel"


def test_a_question_that_cannot_be_shown_is_cancelled_with_its_reason_in_the_log(world, tool):
    tool.questions = [
        Question("Go.", url="javascript:alert(1)"),
        Question("Go.", url="https://bank.example@other.example/"),
        Question("x" * 60_000),
        Question("Fill.", {"properties": {str(n): {} for n in range(51)}}),
        Question("Fill.", {"properties": {"a": {"type": "sum"}}}),
    ]
    start(world)
    finish(world)
    assert tool.answers == [Answer("cancel")] * 5
    assert [bool(event.details["error"]) for event in world.events("call.asked")] == [True] * 5


def test_the_terminal_declines_and_waits_for_the_tool(world, tool, capsys):
    add_tool(world)
    world.model.script(calls(("book", {})), say("Over."))
    call_command("ask", "--user", "customer", "Book")
    assert tool.answers == [Answer("decline")]
    assert capsys.readouterr().out.endswith("Over.\n")
