"""Settings, credentials, failures and limits."""

import itertools
import json
import socket
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest

from chat.llm import chat_completions, errors, responses, stream
from chat.llm.endpoints import connect
from chat.llm.protocol import Abandoned, ModelError, Request, UserMessage
from tests.support.scripted import Ears, ScriptedModel, Step, chunk, event, fail, raw, say

KEY = "sk-test-Zq81mWx04LpRt7Vb"
REQUEST = Request("", [UserMessage("Hello")])
KEEP_ALIVE = b": keep-alive\n\n"


@pytest.fixture(scope="module")
def running():
    with ScriptedModel() as server:
        yield server


@pytest.fixture
def server(running):
    running.reset()
    return running


def problem_of(model):
    with pytest.raises(ModelError) as caught:
        model.reply(REQUEST, Ears())
    assert KEY not in "".join(traceback.format_exception(caught.value))
    return str(caught.value)


def problem_with(server, step, model="m"):
    server.script(step)
    return problem_of(connect(server.url, KEY, model))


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
    assert connect(url, KEY, "m").profile.api is api


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        (("", KEY, ""), errors.NO_MODEL),
        (("localhost:11434", KEY, "m"), errors.BAD_ADDRESS),
        (("http://localhost:port", KEY, "m"), errors.BAD_ADDRESS),
        (("", "ключ", "m"), errors.BAD_KEY),
    ],
)
def test_a_wrong_setting_is_named_without_sending_anything(settings, problem):
    model = connect(*settings)
    assert model.problem == problem
    assert problem_of(model) == problem


def test_another_server_may_do_without_a_model_name(server):
    server.script(say("Hi"))
    assert connect(server.url, "", "").reply(REQUEST, Ears()).text == "Hi"
    assert problem_with(server, fail(400, "bad request"), model="").startswith(errors.NO_MODEL)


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
    assert model.reply(REQUEST, Ears()).origin == f"m at {server.url}"
    assert server.paths == ["/v1/chat/completions?token=t0k3n"]
    assert server.headers[0]["Authorization"] == "Basic YW5uOmh1bnRlcjI="
    assert problem_of(model).endswith("No entry for [hidden] [hidden] with [hidden]")


@pytest.mark.parametrize("echo", [KEY, "sk-te****t7Vb", "sk-...t7Vb", "t7Vb", f"'{KEY[:14]}'"])
@pytest.mark.parametrize("status", [200, 403])
def test_an_echoed_key_is_hidden(server, echo, status):
    assert problem_with(server, fail(status, f"Key {echo} is off")).endswith("Key [hidden] is off")


def error(status, body):
    return raw(json.dumps(body).encode(), status, "application/json")


@pytest.mark.parametrize(
    ("step", "problem"),
    [
        (fail(401, f"Wrong: {KEY}"), errors.KEY_REFUSED),
        (error(400, [{"error": {"message": "API key not valid."}}]), errors.KEY_REFUSED),
        (error(429, {"error": {"code": "insufficient_quota"}}), errors.QUOTA),
        (fail(429, "Slow down"), errors.THROTTLED),
        (fail(400, "This model's maximum context length is 8192 tokens"), errors.TOO_LONG),
        (fail(400, "prompt is too long: 210000 tokens"), errors.TOO_LONG),
        (error(404, {"error": "no such model"}), f"{errors.NOT_FOUND} It said: no such model"),
        (error(400, {"error": {"code": "tool_use_failed"}}), f"{errors.BAD_CALL} (HTTP 400)"),
        (error(422, {"detail": "Odd role"}), f"{errors.REFUSED} It said: Odd role"),
        (fail(500, 'Oops\n  File "x.py", line 1'), f"{errors.OUTAGE} It said: Oops"),
        (fail(500, "Traceback (most recent call last): x"), f"{errors.OUTAGE} (HTTP 500)"),
        (raw(b"<h1>Bad gateway</h1>", 502, "text/html"), f"{errors.OUTAGE} (HTTP 502)"),
        (raw(b"", 307), errors.REDIRECTED),
        (Step(itertools.repeat(b"x" * 4096), 500), f"{errors.OUTAGE} (HTTP 500)"),
    ],
)
def test_a_refusal_names_its_cause_and_is_not_resent(server, step, problem):
    assert problem_with(server, step) == problem
    assert len(server.requests) == 1


def test_a_long_message_is_shortened(server):
    assert len(problem_with(server, fail(400, "word " * 5000))) < 400


def test_nothing_listening():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}/v1"
        assert problem_of(connect(url, KEY, "m")) == errors.UNREACHABLE


@pytest.mark.parametrize(
    ("limit", "value", "for_ever", "problem"),
    [
        ("SILENCE_SECONDS", 0.05, KEEP_ALIVE, errors.SILENT),
        ("REPLY_SECONDS", 0.05, chunk({"content": "and "}), errors.TOO_SLOW),
        ("MAX_REPLY_BYTES", 10_000, b"a line with no end ", errors.TOO_LARGE),
    ],
)
def test_an_endless_reply_is_ended(server, monkeypatch, limit, value, for_ever, problem):
    monkeypatch.setattr(stream, limit, value)
    assert problem_with(server, Step(itertools.repeat(for_ever))) == problem
    assert server.hung_up.wait(10)


def test_silence_before_and_during_a_reply(server, monkeypatch):
    monkeypatch.setattr(stream, "SILENCE_SECONDS", 0.05)
    release = threading.Event()
    assert problem_with(server, say("Hal", release)) == errors.SILENT
    server.respond_with(lambda body: release.wait(10) and say("Late"))
    assert problem_of(connect(server.url, KEY, "m")) == errors.SILENT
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
