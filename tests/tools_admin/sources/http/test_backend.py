import socket

import pytest

from tests.support.service import Answer, Service
from tools_admin import execute
from tools_admin.definitions.connection import Connection
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.models import Source, ToolVersion, User


def call(url, arguments=None, effect="read", **request):
    source = Source()
    headers = {"X-Api-Key": "secret/key", "X-Store": "london", "X-Id": "${ID_TOKEN}"}
    connection = Connection(base_url=url, headers=headers)
    vars(source).update(Source.columns_for(connection, {"ID_TOKEN": "1234567"}))
    request = {"method": "GET", "path": "/things"} | request
    definition = Definition(name="t", description="d", effect=effect, request=request)
    version = ToolVersion(source=source, text=definition.model_dump_json())
    return execute.run(version, User(), arguments or {}, "key-1")


def test_a_get_puts_its_arguments_in_the_query(service):
    call(f"{service.url}/v1/", {"id": 7, "tags": ["a", "б&"], "all": True}, path="/things/{id}")
    (request,) = service.ledger
    assert (request.path, request.body) == ("/v1/things/7", None)
    assert request.query == {"tags": ["a", "б&"], "all": ["true"]}
    assert "Idempotency-Key" not in request.headers


def test_a_post_puts_them_in_the_body_unless_told_where(service):
    call(service.url, {"dry": False, "text": "я"}, "write", method="POST", query=["dry"])
    (request,) = service.ledger
    assert (request.query, request.body) == ({"dry": ["false"]}, {"text": "я"})
    assert request.headers["Idempotency-Key"] == "key-1"


@pytest.mark.parametrize(
    ("value", "sent"),
    [("7?x=1", "7%3Fx%3D1"), ("#W1", "%23W1"), ("%2e%2e", "%252e%252e"), ("{id}", "%7Bid%7D")],
)
def test_a_path_value_is_encoded(service, value, sent):
    call(service.url, {"id": value}, path="/things/{id}")
    assert service.ledger[0].path == f"/things/{sent}"


@pytest.mark.parametrize("value", ["..", ".", "", "../users", "a/../b", "..\\users", "/users"])
def test_a_path_value_that_could_change_the_endpoint_is_refused(service, value):
    assert call(service.url, {"id": value}, path="/things/{id}").status == "failed"
    assert service.ledger == []


@pytest.mark.parametrize(
    ("status", "effect", "outcome", "advice"),
    [
        (404, "write", "failed", "Try again differently"),
        (401, "write", "failed", "Do not retry"),
        (429, "read", "failed", "Do not retry"),
        (503, "read", "failed", "Do not retry"),
        (503, "write", "unknown", "Do not retry"),
    ],
)
def test_what_a_status_means(service, status, effect, outcome, advice):
    service.answer = lambda request: Answer({"why": "because"}, status)
    result = call(service.url, effect=effect)
    assert result.status == outcome
    assert advice in result.advice
    assert ("because" in result.error) == (status == 404)


def test_a_change_that_could_not_connect_certainly_failed():
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        result = call(f"http://127.0.0.1:{not_listening.getsockname()[1]}", effect="write")
    assert (result.status, result.error) == ("failed", "The service cannot be reached.")


def test_redirects_stay_within_the_origin(service):
    with Service() as elsewhere:
        hops = {"/things": "/moved", "/moved": elsewhere.url}
        service.answer = lambda request: Answer({}, 302, {"Location": hops[request.path]})
        assert call(service.url).status == "failed"
        assert ([request.path for request in service.ledger], elsewhere.ledger) == ([*hops], [])


def test_cookies_are_not_carried_from_one_call_to_the_next(service):
    service.answer = lambda request: Answer({}, 200, {"Set-Cookie": "session=first"})
    call(service.url)
    call(service.url)
    assert "Cookie" not in service.ledger[1].headers


def test_only_so_many_bytes_are_read(service):
    service.answer = lambda request: Answer(b"x" * 6_000_000)
    result = call(service.url)
    assert result.value["note"] == "Only the first 5,000,000 bytes were read."
    assert len(result.value["beginning"]) == 5_000_000


@pytest.mark.parametrize(
    ("body", "kind", "value"),
    [
        (b"", "application/json", {"http_status": 200}),
        (b'\xef\xbb\xbf{"a": 1}', "application/json", {"a": 1}),
        ("привет".encode("cp1251"), "text/plain; charset=windows-1251", "привет"),
        (b'["secret\\/key", "k=secret%2Fkey"]', "application/json", ["[hidden]", "k=[hidden]"]),
        (b'[1234567, "london"]', "application/json", ["[hidden]", "london"]),
    ],
)
def test_what_a_body_becomes(service, body, kind, value):
    service.answer = lambda request: Answer(body, 200, {"Content-Type": kind})
    assert call(service.url).value == value


@pytest.mark.parametrize(
    "body",
    [b"Traceback (most recent call last):", b"Error: no\n    at run (/app/a.js:10:5)"],
)
def test_a_stack_trace_in_a_refusal_is_not_passed_on(service, body):
    service.answer = lambda request: Answer(body, 400, {"Content-Type": "text/plain"})
    assert call(service.url).error == "The service refused the request (HTTP 400)."
