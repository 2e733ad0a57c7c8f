import time
from types import SimpleNamespace

import pytest
from mcp import MCPError, types

from tests.support.mcp_calls import Person, Remote
from tests.support.mcp_raw import misbehave, reply
from tests.support.mcp_server import McpServer, text
from tests.support.service import Answer
from tools_admin.exceptions import InDoubt, TryAgain
from tools_admin.sources.mcp import exchange
from tools_admin.sources.questions import Question

FORM = {"type": "object", "properties": {"name": {"type": "string"}}}
WHO = {"method": "elicitation/create", "params": {"message": "Who?", "requestedSchema": FORM}}
PAGE = {"mode": "url", "message": "Pay.", "url": "https://pay.example/1", "elicitationId": "1"}


@pytest.fixture(scope="module")
def running():
    with McpServer() as server:
        yield server


@pytest.fixture
def server(running):
    running.reset()
    running.call = Remote(base_url=running.url, headers={"X-Key": "s3cret-token"}).call
    return running


def asks_once(server, request):
    def answer(call):
        if "inputResponses" in (params := server.context.params):
            return text(structuredContent=params["inputResponses"] | {"at": params["requestState"]})
        return {
            "resultType": "input_required",
            "inputRequests": {"q": request},
            "requestState": "s",
        }

    server.answer = answer


@pytest.mark.parametrize(
    ("person", "sent"),
    [
        (Person(name="Ann"), {"action": "accept", "content": {"name": "Ann"}}),
        (Person("decline"), {"action": "decline"}),
    ],
)
def test_a_call_that_stops_for_input_goes_on_with_the_answer(server, person, sent):
    asks_once(server, WHO)
    assert server.call("book", {"seat": 1}, ask=person) == {"q": sent, "at": "s"}
    assert person.asked == [Question("Who?", FORM)]
    assert [one.arguments for one in server.ledger] == [{"seat": 1}] * 2
    assert [one.headers["idempotency-key"] for one in server.ledger] == ["k", "k-1"]


@pytest.mark.parametrize(
    ("url", "action"), [("https://pay.example/1", "accept"), ("javascript:alert(1)", "cancel")]
)
def test_only_a_web_page_is_offered_and_with_no_secret(server, url, action):
    asks_once(server, WHO | {"params": {"mode": "url", "message": "s3cret-token", "url": url}})
    person = Person()
    assert server.call("pay", ask=person)["q"] == {"action": action}
    assert person.asked == [Question("[hidden]", url=url)] * (action == "accept")


def test_the_clock_stands_still_while_a_person_answers(server, monkeypatch):
    def an_hour_later(question):
        clock.monotonic = lambda: time.monotonic() + 3600
        return Person(name="Ann")(question)

    monkeypatch.setattr(exchange, "time", clock := SimpleNamespace(monotonic=time.monotonic))
    asks_once(server, WHO)
    assert server.call("book", ask=an_hour_later, effect="read")["q"]["action"] == "accept"


def test_questions_are_bounded(server):
    server.answer = lambda call: {"resultType": "input_required", "inputRequests": {"q": WHO}}
    with pytest.raises(InDoubt, match="more than 10 times"):
        server.call("book", ask=(person := Person(name="Ann")))
    assert len(person.asked) == 10


def test_a_request_for_roots_is_not_answered(server):
    asks_once(server, {"method": "roots/list"})
    with pytest.raises(InDoubt, match="does not give"):
        server.call("book")
    assert len(server.ledger) == 1


def test_an_older_server_asks_in_the_middle_of_a_call(server):
    async def answer(call):
        context = server.context
        said = await context.session.elicit_form("Who?", FORM, context.request_id)
        return text(said.content["name"])

    server.legacy, server.answer = True, answer
    assert server.call("book", ask=Person(name="Ann")) == "Ann"
    assert len(server.ledger) == 1


def test_a_page_that_must_be_visited_first_is_offered(server):
    def refuse(call):
        raise MCPError(types.URL_ELICITATION_REQUIRED, "Pay first.", {"elicitations": [PAGE]})

    server.legacy, server.answer, person = True, refuse, Person()
    with pytest.raises(TryAgain, match="now done"):
        server.call("look", ask=person, effect="read")
    assert (person.asked, len(server.ledger)) == ([Question("Pay.", url=PAGE["url"])], 1)


def test_a_refusal_after_a_change_was_taken_up_does_not_say_that_nothing_changed(service):
    answers = iter([{"resultType": "input_required", "inputRequests": {"q": WHO}}])
    misbehave(
        service, lambda one: reply(one, first) if (first := next(answers, 0)) else Answer(b"", 403)
    )
    with pytest.raises(InDoubt):
        Remote(base_url=service.url).call("book", ask=Person(name="Ann"))


def with_tasks(service, *states):
    """A server of the current revision, whose task goes through these states."""
    states = iter(states)

    def answer(request):
        match request.body["method"]:
            case "server/discover":
                result = {"supportedVersions": ["2026-07-28"], "capabilities": {}}
                result |= {"ttlMs": 0, "cacheScope": "private"}
            case "tools/call":
                result = {"resultType": "task", "taskId": "t1", "status": "working"}
            case "tasks/get":
                result = {"taskId": "t1", "pollIntervalMs": 1} | next(states)
            case _:
                result = {}
        return reply(request, {"resultType": "complete"} | result)

    service.answer = answer
    return Remote(base_url=service.url)


def test_a_task_is_followed_to_its_result_and_its_question_is_asked_once(service):
    asking = {"status": "input_required", "inputRequests": {"q": WHO}}
    done = {"status": "completed", "result": text(structuredContent={"total": 4.5})}
    remote, person = with_tasks(service, {"status": "working"}, asking, asking, done), Person(a="b")
    assert remote.call("report", ask=person) == {"total": 4.5}
    [call] = [one for one in service.ledger if one.body["method"] == "tools/call"]
    [update] = [one for one in service.ledger if one.body["method"] == "tasks/update"]
    assert b"io.modelcontextprotocol/tasks" in call.raw_body
    assert update.body["params"]["inputResponses"]["q"]["content"] == {"a": "b"}
    assert (update.headers["Mcp-Name"], len(person.asked)) == ("t1", 1)


@pytest.mark.parametrize(
    "state",
    [{"status": "cancelled"}, {"status": "failed", "error": {"code": -32602, "message": "No."}}],
)
def test_a_change_whose_task_does_not_complete_is_in_doubt(service, state):
    with pytest.raises(InDoubt):
        with_tasks(service, state).call("report", clean_errors=True)
