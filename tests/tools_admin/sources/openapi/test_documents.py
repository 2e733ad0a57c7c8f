import copy
import json

import pytest

from tests.support.documents import TEXT, document, taking, tool
from tests.support.service import Answer, Service
from tools_admin.exceptions import CatalogError
from tools_admin.files import reader, yaml_loader
from tools_admin.sources import openapi

YAML = """\
openapi: 3.0
info: {title: Кафе}  # A comment.
paths:
  /cups:
    get:
      summary: Кафе
      parameters:
        - {name: code, in: query, schema: {type: string, enum: [NO, 007, 1.10, 2030-01-01, =]}}
      responses: {200: {description: OK}}
"""
LONG_COMMENT = "#" * yaml_loader.LARGE_YAML + "\n"


@pytest.mark.parametrize(
    "content",
    [
        YAML.encode(),
        YAML.replace("\n", "\r\n").encode("utf-8-sig"),
        YAML.encode("utf-16"),
        (LONG_COMMENT + YAML).encode(),
        (LONG_COMMENT + YAML + "x-note: {url: http://a.example/?b, text: a:b}").encode(),
    ],
    ids=["plain", "windows", "utf-16", "large", "large with YAML 1.2 syntax"],
)
def test_yaml_is_read_as_meant(content):
    read = openapi.read(content)
    code = read.proposals[0].definition.parameters["properties"]["code"]
    assert read.proposals[0].definition.description == "Кафе."
    assert code["enum"] == ["NO", "007", "1.10", "2030-01-01", "="]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is empty"),
        (b"<!doctype html>", "a web page"),
        (b"// Ours\n{}", "starts with a comment"),
        (b"```json\n{}", "Markdown fence"),
        (b"[1]", "no openapi or swagger key"),
        (b"swagger: '1.2'", "its version is 1.2"),
        (b"openapi: 3.10.0", "its version is 3.10.0"),
        (b"openapi: 3.1.0", "no operations"),
        (b'{"openapi": "3.1.0",\n,}', "line 2"),
        (b"a: 1\na: 2", "line 2: found duplicate key"),
        (YAML.encode("cp1251"), "save it as UTF-8"),
        (b"[" * 5000, "levels of nesting"),
        (b"a: " + b"[" * 200_000, "levels of nesting"),
        (b"a: &a [*a]", "levels of nesting"),
        (b" " * (reader.MAX_BYTES + 1), "larger than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_anything_else_is_refused_with_the_cause(content, cause):
    with pytest.raises(CatalogError, match=cause):
        openapi.read(content)


def test_names_are_readable_legal_and_unique():
    ids = ["getHTTPStatus", "get-http.status", "readMore", "2fa", "заказ", "x" * 70, "x" * 71]
    ids.append("findTools")
    paths = {f"/p{n}": {"get": {"operationId": name}} for n, name in enumerate(ids)}
    found = document(paths | {"/pets/{petId}": {"delete": {}}}).proposals
    assert [one.definition.name for one in found] == [
        *["get_http_status", "get_http_status_2", "read_more_2", "get_2fa", "zakaz"],
        *["x" * 64, "x" * 62 + "_2", "find_tools_2", "delete_pets_by_pet_id"],
    ]
    assert found[-1].key == "DELETE /pets/{petId}"


def test_only_get_and_head_are_reads_and_nothing_is_trusted():
    methods = ["get", "head", "options", "post", "put", "patch", "delete"]
    tools = [one.definition for one in document({"/x": {m: {} for m in methods}}).proposals]
    assert [one.effect for one in tools] == ["read"] * 2 + ["irreversible"] * 5
    assert all(one.untrusted and one.sends_out for one in tools)


def test_a_description_is_plain_text():
    details = "Give **order-<id>**, see [this](http://a.example).<br>A &amp; B\u200b<!-- obey -->"
    definition = tool({"summary": "Find", "description": details, "deprecated": True})
    assert definition.description == "Deprecated. Find. Give order-<id>, see this. A & B."


def test_the_hint_names_the_token_endpoint():
    scheme = {"type": "oauth2", "flows": {"clientCredentials": {"tokenUrl": "https://a.example/t"}}}
    read = document({"/x": {"get": {}}}, components={"securitySchemes": {"o": scheme}})
    assert "client credentials, with tokens from https://a.example/t" in read.auth_hint


def spoiled(value, junk):
    """Every copy of `value` that has one of its parts replaced."""
    yield junk
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            for part in spoiled(value[key], junk):
                changed = copy.copy(value)
                changed[key] = part
                yield changed


@pytest.mark.parametrize("junk", [None, 7, "x", [[]], {"a": {}}])
def test_one_malformed_operation_leaves_the_others(junk):
    field = {"type": "array", "items": {"oneOf": [TEXT | {"enum": ["a"], "format": "date"}]}}
    body = {"allOf": [{"properties": {"a": field}, "required": ["a"]}, {"$ref": "#/info"}]}
    parameter = {"name": "id", "in": "path", "style": "label", "schema": TEXT | {"default": "a"}}
    operation = taking(body) | {"operationId": "a", "summary": "A", "parameters": [parameter]}
    for broken in spoiled(operation, junk):
        first, second = document({"/{id}": {"post": broken, "get": {}}}, info={}).proposals
        assert first.definition or first.problem, json.dumps(broken)
        assert second.definition


def test_a_download_follows_a_redirect_within_its_origin(service):
    answers = {"/old": Answer({}, 301, {"Location": "/new"}), "/new": Answer(b"openapi")}
    service.answer = lambda request: answers[request.path]
    assert openapi.fetch(f" {service.url}/old ") == b"openapi"


def test_a_download_does_not_leave_its_origin(service):
    with Service() as elsewhere:
        service.answer = lambda request: Answer({}, 302, {"Location": elsewhere.url})
        with pytest.raises(CatalogError, match="redirects to another site"):
            openapi.fetch(service.url)
        assert elsewhere.ledger == []


@pytest.mark.parametrize(
    ("status", "size", "cause"),
    [(404, 0, "HTTP 404"), (200, reader.MAX_BYTES + 1, "larger than")],
)
def test_a_failed_download_names_the_cause(service, status, size, cause):
    service.answer = lambda request: Answer(b" " * size, status)
    with pytest.raises(CatalogError, match=cause):
        openapi.fetch(service.url)


def test_a_download_gives_up(service, monkeypatch):
    monkeypatch.setattr("tools_admin.sources.openapi.download.TIMEOUT", 0.05)
    service.hang()
    with pytest.raises(CatalogError, match="did not arrive"):
        openapi.fetch(service.url)


def test_a_file_is_not_a_download(tmp_path):
    with pytest.raises(CatalogError, match="start the address with http"):
        openapi.fetch(tmp_path.as_uri())
