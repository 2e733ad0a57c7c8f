"""Settings, credentials, failures and limits."""

import itertools
import json
import socket
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from chat.llm import errors, sse
from chat.llm.apis import chat_completions, responses
from chat.llm.client import connect
from chat.llm.presets import Options
from chat.llm.protocol import Abandoned, ModelError, Request, Usage, UserMessage
from tests.support.scripted import Ears, Step, chunk, event, fail, raw, say

KEY = "sk-test-Zq81mWx04LpRt7Vb"
REQUEST = Request("", [UserMessage("Hello")])
KEEP_ALIVE = b": keep-alive\n\n"


def problem_of(model):
    with pytest.raises(ModelError) as caught:
        model.reply(REQUEST, Ears())
    assert KEY not in "".join(traceback.format_exception(caught.value))
    return caught.value


def kind(error):
    return errors.Problem(error.sentence, error.cause, error.setting, error.without_advice)


def problem_with(server, step, model="m", api=""):
    server.script(step)
    return problem_of(connect(server.url, KEY, model, options=Options(api)))


each_api = pytest.mark.parametrize("api", ["chat", "responses"])


@pytest.mark.parametrize(
    ("url", "api"),
    [
        ("", responses),
        ("https://eu.api.openai.com/v1", responses),
        ("https://example.openai.azure.com/openai/v1/", responses),
        ("https://api.openai.com.example/v1", chat_completions),
        ("http://localhost:11434/v1", chat_completions),
    ],
)
def test_the_host_decides_the_api(url, api):
    assert connect(url, KEY, "m").api is api


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        (("", KEY, ""), errors.NO_MODEL),
        (("localhost:11434", KEY, "m"), errors.BAD_ADDRESS),
        (("http://localhost:port", KEY, "m"), errors.BAD_ADDRESS),
        (("", "ключ", "m"), errors.BAD_KEY),
        (("", KEY, "m", "azure"), errors.BAD_ADDRESS),
        (("", KEY, "m", "other"), errors.BAD_ADDRESS),
        (("", KEY, "m", "nobody"), errors.UNKNOWN_KIND),
        (("", KEY, "m", "", Options("telex")), errors.UNKNOWN_KIND),
    ],
)
def test_a_wrong_setting_is_named_without_sending_anything(settings, problem):
    model = connect(*settings)
    assert model.problem == problem
    assert kind(problem_of(model)) == problem


def test_another_server_may_do_without_a_model_name(server):
    server.script(say("Hi"))
    assert connect(server.url, "", "").reply(REQUEST, Ears()).text == "Hi"
    assert kind(problem_with(server, fail(400, "bad request"), model="")) == errors.NO_MODEL
    assert problem_with(server, fail(400, "context size exceeded"), model="").cause == "overflow"


@pytest.mark.parametrize(("key", "header"), [("", None), (f"{KEY}\n", f"Bearer {KEY}")])
def test_only_the_given_key_is_sent(server, monkeypatch, key, header):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "ambient")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: ambient\nX-Token: ambient")
    server.script(say("Hi"))
    connect.cache_clear()
    connect(server.url, key, "m").reply(REQUEST, Ears())
    assert server.headers[0]["Authorization"] == header
    assert "ambient" not in str(server.headers[0])


def test_credentials_in_the_address_are_used_and_never_shown(server):
    model = connect(server.url.replace("//", "//ann:hunter2@") + "/?token=t0k3n", "", "m")
    server.script(say("Hi"), fail(403, "No entry for hunter2 (YW5uOmh1bnRlcjI=) with t0k3n"))
    assert model.reply(REQUEST, Ears()).origin == f"m at {server.url}/chat/completions"
    assert server.paths == ["/v1/chat/completions?token=t0k3n"]
    assert server.headers[0]["Authorization"] == "Basic YW5uOmh1bnRlcjI="
    assert problem_of(model).said.endswith("No entry for [hidden] [hidden] with [hidden]")


@pytest.mark.parametrize("echo", [KEY, "sk-te****t7Vb", "sk-...t7Vb", "t7Vb", f"'{KEY[:14]}'"])
@pytest.mark.parametrize("status", [200, 403])
def test_an_echoed_key_is_hidden(server, echo, status):
    assert problem_with(server, fail(status, f"Key {echo} is off")).said.endswith(
        "Key [hidden] is off"
    )


def error(status, body):
    return raw(json.dumps(body).encode(), status, "application/json")


@pytest.mark.parametrize(
    ("step", "problem", "said"),
    [
        (fail(401, f"Wrong: {KEY}"), errors.KEY_REFUSED, ""),
        (error(400, [{"error": {"message": "API key not valid."}}]), errors.KEY_REFUSED, ""),
        (error(404, {"error": "no such model"}), errors.NOT_FOUND, "no such model"),
        (error(404, {"detail": "Not Found"}), errors.NO_API, "Not Found"),
        (error(422, {"detail": "Odd role"}), errors.REFUSED, "Odd role"),
        (fail(408, "Late"), errors.OUTAGE, "Late"),
        (fail(500, 'Oops\n  File "x.py", line 1'), errors.OUTAGE, "Oops"),
        (fail(500, "Traceback (most recent call last): x"), errors.OUTAGE, "HTTP 500"),
        (raw(b"<h1>Bad gateway</h1>", 502, "text/html"), errors.OUTAGE, "HTTP 502"),
        (raw(b"", 307), errors.REDIRECTED, "HTTP 307"),
        (Step(itertools.repeat(b"x" * 4096), 500), errors.OUTAGE, "HTTP 500"),
    ],
)
def test_a_refusal_names_its_cause_and_is_not_resent(server, step, problem, said):
    failure = problem_with(server, step)
    assert (kind(failure), failure.said, failure.usage) == (problem, said, None)
    assert len(server.requests) == 1


BEGUN = {
    "chat": chunk({"content": "Hal"}),
    "responses": event({"type": "response.output_text.delta", "delta": "Hal"}),
}


@each_api
@pytest.mark.parametrize(
    ("status", "fields", "cause", "setting"),
    [
        (401, {"type": "authentication_error"}, "refused", "key"),
        (429, {"code": "insufficient_quota"}, "refused", ""),
        (429, {"code": "429"}, "throttled", ""),
        (429, {"status": "RESOURCE_EXHAUSTED"}, "throttled", ""),
        (400, {"message": "This model's maximum context length is 8192 tokens"}, "overflow", ""),
        (400, {"message": "prompt is too long: 210000 tokens"}, "overflow", ""),
        (400, {"message": "Range of input length should be [1, 8192]"}, "overflow", ""),
        (400, {"code": "tool_use_failed", "type": "invalid_request_error"}, "mistake", ""),
        (400, {"code": "content_filter"}, "final", ""),
        (400, {"type": "invalid_request_error"}, "refused", ""),
        (404, {"code": "model_not_found"}, "refused", "model"),
        (529, {"type": "overloaded_error"}, "outage", ""),
    ],
)
def test_an_error_is_classed_alike_before_and_in_a_stream(
    server, api, status, fields, cause, setting
):
    body = {"error": fields}
    steps = [error(status, body), raw(event(body)), raw(BEGUN[api] + event(body))]
    failures = [problem_with(server, step, api=api) for step in steps]
    assert {(failure.cause, failure.setting) for failure in failures} == {(cause, setting)}
    assert [failure.usage for failure in failures] == [None, None, Usage()]


COUNTS = {"usage": {"prompt_tokens": 9, "completion_tokens": 4}}


@pytest.mark.parametrize(
    "end",
    [event(COUNTS), event({**COUNTS, "error": "Down"}), chunk({}, "length") + event(COUNTS)],
)
def test_a_failure_is_billed_as_reported(server, end):
    assert problem_with(server, raw(BEGUN["chat"] + end)).usage == Usage(9, None, 4)


@each_api
def test_a_connection_that_breaks_is_an_outage(server, api):
    short = replace(raw(BEGUN[api]), headers={"Content-Length": "9999"})
    failure = problem_with(server, short, api=api)
    assert (kind(failure), failure.usage) == (errors.CUT, Usage())


@each_api
def test_call_markup_has_its_own_cause(server, api):
    failure = problem_with(server, say("<tool_", "call>{}"), api=api)
    assert (failure.cause, failure.usage) == ("markup", Usage(10, None, 5))


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({}, None),
        ({"Retry-After": "7"}, 7),
        ({"Retry-After": "7", "retry-after-ms": "1500"}, 1.5),
        ({"Retry-After": "-3"}, 0),
        ({"Retry-After": "Sun, 06 Nov 1994 08:49:37 GMT"}, 0),
        ({"Retry-After": "soon"}, None),
        ({"Retry-After": "inf", "retry-after-ms": "nan"}, None),
    ],
)
def test_retry_after(server, headers, seconds):
    assert problem_with(server, fail(429, "Slow down", headers)).retry_after == seconds


def test_retry_after_as_a_date(server):
    tomorrow = format_datetime(datetime.now(UTC) + timedelta(days=1), usegmt=True)
    failure = problem_with(server, fail(503, "Closed", {"Retry-After": tomorrow}))
    assert failure.retry_after == pytest.approx(86_400, rel=0.1)


def test_a_long_message_is_shortened(server):
    assert len(problem_with(server, fail(400, "word " * 5000)).said) < 400


def test_nothing_listening():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}/v1"
        failure = problem_of(connect(url, KEY, "m"))
    assert (kind(failure), failure.usage) == (errors.UNREACHABLE, None)


@pytest.mark.parametrize(
    ("limit", "value", "for_ever", "problem"),
    [
        ("SILENCE_SECONDS", 0.05, KEEP_ALIVE, errors.SILENT),
        ("REPLY_SECONDS", 0.05, chunk({"content": "and "}), errors.TOO_SLOW),
        ("MAX_REPLY_BYTES", 10_000, b"a line with no end ", errors.TOO_LARGE),
    ],
)
@each_api
def test_an_endless_reply_is_ended(server, api, monkeypatch, limit, value, for_ever, problem):
    monkeypatch.setattr(sse, limit, value)
    assert kind(problem_with(server, Step(itertools.repeat(for_ever)), api=api)) == problem
    assert server.hung_up.wait(10)


def test_silence_before_and_during_a_reply(server, monkeypatch):
    monkeypatch.setattr(sse, "SILENCE_SECONDS", 0.05)
    release = threading.Event()
    assert kind(problem_with(server, say("Hal", release))) == errors.SILENT
    server.respond_with(lambda body: release.wait(10) and say("Late"))
    assert kind(problem_of(connect(server.url, KEY, "m"))) == errors.SILENT
    release.set()


@pytest.mark.parametrize(
    "no_text", [KEEP_ALIVE, chunk({"reasoning": "Hmm"}), event({"choices": []})]
)
def test_an_abandoned_reply_closes_its_connection(server, no_text):
    class Impatient(Ears):
        def text(self, piece):
            super().text(piece)
            if len(self.pieces) > 3:
                raise Abandoned

    server.script(Step(itertools.repeat(no_text)))
    with pytest.raises(Abandoned):
        connect(server.url, KEY, "m").reply(REQUEST, Impatient())
    assert server.hung_up.wait(10)


def test_text_is_heard_before_the_reply_ends(server):
    heard = threading.Event()

    class Eager(Ears):
        def text(self, piece):
            if piece == "First":
                heard.set()

    def parts():
        yield chunk({"content": "First"})
        yield chunk({"content": " heard" if heard.wait(10) else " unheard"}, "stop")

    server.script(Step(parts()))
    assert connect(server.url, KEY, "m").reply(REQUEST, Eager()).text == "First heard"


def test_one_model_serves_many_threads_at_once(server):
    words = list("abcdefgh")
    together = threading.Barrier(len(words), timeout=10)

    def echo(body):
        together.wait()
        return say(body["messages"][0]["content"])

    server.respond_with(echo)
    model = connect(server.url, KEY, "m")
    with ThreadPoolExecutor(len(words)) as pool:
        replies = pool.map(
            lambda word: model.reply(Request("", [UserMessage(word)]), Ears()), words
        )
        assert [reply.text for reply in replies] == words
