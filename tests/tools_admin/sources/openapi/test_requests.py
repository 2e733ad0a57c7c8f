"""The request on the wire is the one that the document describes."""

import pytest

from tests.support.documents import TEXT, TEXTS, document, proposal, sent, taking, tool

FORM = "application/x-www-form-urlencoded"
FILE = {"type": "string", "format": "binary"}
COLOUR = {"type": "object", "properties": {"R": {"type": "integer"}, "G": {"type": "integer"}}}
LIST, OBJECT = ["a", "b,c"], {"R": 1, "G": 2}


def one_parameter(place, value, **how):
    schema = COLOUR if isinstance(value, dict) else TEXTS if isinstance(value, list) else TEXT
    return {"parameters": [{"name": "c", "in": place, "schema": schema, **how}]}


@pytest.mark.parametrize(
    ("how", "value", "query"),
    [
        ({}, LIST, "c=a&c=b%2Cc"),
        ({}, OBJECT, "R=1&G=2"),
        ({"explode": False}, LIST, "c=a,b%2Cc"),
        ({"explode": False}, OBJECT, "c=R,1,G,2"),
        ({"explode": False}, [], ""),
        ({"style": "spaceDelimited"}, LIST, "c=a%20b%2Cc"),
        ({"style": "pipeDelimited"}, LIST, "c=a%7Cb%2Cc"),
        ({"style": "deepObject"}, OBJECT, "c%5BR%5D=1&c%5BG%5D=2"),
        ({"content": {"application/json": {"schema": TEXTS}}}, ["a"], "c=%5B%22a%22%5D"),
    ],
)
def test_query_styles(service, how, value, query):
    definition = tool(one_parameter("query", value, **how), method="get")
    assert sent(service, definition, {"c": value}).raw_query == query


@pytest.mark.parametrize(
    ("how", "value", "segment"),
    [
        ({}, LIST, "a,b%2Cc"),
        ({"explode": True}, OBJECT, "R=1,G=2"),
        ({"style": "label"}, "a", ".a"),
        ({"style": "label", "explode": True}, LIST, ".a.b%2Cc"),
        ({"style": "matrix"}, LIST, ";c=a,b%2Cc"),
        ({"style": "matrix", "explode": True}, LIST, ";c=a;c=b%2Cc"),
        ({"style": "matrix", "explode": True}, OBJECT, ";R=1;G=2"),
    ],
)
def test_path_styles(service, how, value, segment):
    definition = tool(one_parameter("path", value, **how), "/things/{c}", "get")
    assert sent(service, definition, {"c": value}).path == f"/things/{segment}"


@pytest.mark.parametrize(
    ("how", "query"),
    [
        ({}, "c=a,b"),
        ({"collectionFormat": "multi"}, "c=a&c=b"),
        ({"collectionFormat": "tsv"}, "c=a%09b"),
    ],
)
def test_swagger_lists(service, how, query):
    parameter = {"name": "c", "in": "query", **TEXTS, **how}
    definition = tool({"parameters": [parameter]}, swagger="2.0")
    assert sent(service, definition, {"c": ["a", "b"]}).raw_query == query


def test_a_swagger_body(service):
    body = {"name": "colour", "in": "body", "schema": {"$ref": "#/definitions/Colour"}}
    definition = tool({"parameters": [body]}, swagger="2.0", definitions={"Colour": COLOUR})
    assert sent(service, definition, OBJECT).body == OBJECT


def test_one_name_in_several_places_and_names_that_providers_refuse(service):
    parameters = [
        {"name": name, "in": place, "schema": TEXT}
        for name, place in [("id", "query"), ("id", "header"), ("$top[0]", "query")]
    ]
    operation = taking({"properties": {"id": TEXT, "имя": TEXT}}) | {"parameters": parameters}
    definition = tool(operation, "/things/{id}/{file name}")
    names = ["id", "file_name", "query_id", "header_id", "top_0", "body_id", "imya"]
    request = sent(service, definition, dict(zip(names, "1234567", strict=True)))
    assert (request.path, request.query) == ("/things/1/2", {"id": ["3"], "$top[0]": ["5"]})
    assert (request.headers["id"], request.body) == ("4", {"id": "6", "имя": "7"})


def test_an_operation_replaces_a_parameter_of_its_path():
    shared = [{"name": name, "in": "query", "schema": TEXT} for name in "ab"]
    own = {"name": "b", "in": "query", "required": True, "schema": {"type": "integer"}}
    (found,) = document({"/x": {"parameters": shared, "get": {"parameters": [own]}}}).proposals
    assert found.definition.parameters["properties"] == {"a": TEXT, "b": {"type": "integer"}}
    assert found.definition.parameters["required"] == ["b"]


@pytest.mark.parametrize(
    ("schema", "kind", "value"),
    [
        (TEXTS, "application/json", ["a"]),
        (TEXTS, "application/json-patch+json", []),
        ({"additionalProperties": TEXT}, "application/json; charset=utf-8", {"any": "я"}),
        ({"oneOf": [COLOUR, TEXT]}, "application/json", "red"),
        (TEXT, "text/plain", "привет"),
    ],
)
def test_a_body_with_no_fixed_fields_is_one_argument(service, schema, kind, value):
    request = sent(service, tool(taking(schema, kind)), {"body": value})
    assert (request.headers["Content-Type"], request.body) == (kind, value)


def test_a_post_that_takes_no_body_sends_none(service):
    request = sent(service, tool({}), {})
    assert (request.raw_body, request.headers["Content-Type"]) == (b"", None)


def test_a_form(service):
    schema = {"properties": {"tags": TEXTS, "plain": COLOUR, "deep": COLOUR, "note": TEXT}}
    definition = tool(taking(schema, FORM, encoding={"deep": {"style": "deepObject"}}))
    given = {"tags": LIST, "plain": {"R": 1}, "deep": {"G": 2}, "note": "a&b=я+"}
    form = {"tags": LIST, "plain": ['{"R": 1}'], "deep[G]": ["2"], "note": ["a&b=я+"]}
    assert sent(service, definition, given).body == form


def test_a_multipart_form_can_go_without_its_optional_file(service):
    definition = tool(taking({"properties": {"note": TEXT, "scan": FILE}}, "multipart/form-data"))
    request = sent(service, definition, {"note": "я"})
    boundary = request.headers.get_param("boundary")
    assert list(definition.parameters["properties"]) == ["note", "scan"]
    assert request.body.endswith(f'name="note"\r\n\r\nя\r\n--{boundary}--\r\n')


def test_credentials_and_reserved_headers_are_not_arguments():
    headers = [
        "Authorization",
        "Cookie",
        "Host",
        "Idempotency-Key",
        "X-Shop",
        "X-Api-Key",
        "X-Trace",
    ]
    parameters = [{"name": name, "in": "header"} for name in headers]
    parameters += [{"name": name, "in": "query"} for name in ["token", "api_key", "page_token"]]
    parameters += [{"name": "session", "in": "cookie"}]
    body = taking({"properties": {"client_secret": TEXT, "token": TEXT, "password": TEXT}})
    schemes = {"shop": {"type": "apiKey", "in": "header", "name": "x-shop"}}
    definition = tool(body | {"parameters": parameters}, components={"securitySchemes": schemes})
    assert [*definition.parameters["properties"]] == ["X-Trace", "page_token", "token", "password"]
    assert (definition.request.query, definition.sensitive) == (["page_token"], ["password"])
    assert definition.idempotent


@pytest.mark.parametrize(
    ("operation", "reason"),
    [
        (taking({"properties": {"f": FILE}}, "application/x-www-form-urlencoded"), "not multipart"),
        (taking(COLOUR, "application/xml"), "its body is application/xml"),
        (taking({"$ref": "#/nowhere"}), "#/nowhere, which is not in the document"),
        ({"parameters": [{"$ref": "#/paths/~1things/post/parameters/0"}]}, "in a circle"),
        ({"parameters": [{"in": "query"}]}, "has no name"),
    ],
)
def test_what_cannot_be_imported_has_a_reason(operation, reason):
    found = proposal(operation)
    assert found.definition is None
    assert reason in found.problem


def test_another_file_is_not_fetched(service):
    assert "not fetched" in proposal(taking({"$ref": f"{service.url}/pet.json"})).problem
    assert service.ledger == []


def test_json_parts_of_a_multipart_form_have_their_type(service):
    schema = {"properties": {"colour": COLOUR, "tags": TEXTS, "words": TEXTS}}
    encoding = {"tags": {"contentType": "application/json"}}
    definition = tool(taking(schema, "multipart/form-data", encoding=encoding))
    body = sent(service, definition, {"colour": {"R": 1}, "tags": ["a"], "words": ["{}"]}).body
    assert 'name="colour"\r\nContent-Type: application/json\r\n\r\n{"R": 1}' in body
    assert 'name="tags"\r\nContent-Type: application/json\r\n\r\n["a"]' in body
    assert 'name="words"\r\n\r\n{}' in body


@pytest.mark.parametrize(
    ("name", "about", "is_key"),
    [
        ("X-Idempotency-Key", {}, True),
        ("Idempotence-Key", {}, True),
        ("PayPal-Request-Id", {}, True),
        ("X-Request-Id", {"description": "Makes the request idempotent."}, True),
        ("X-Request-Id", {"description": "For tracing."}, False),
        ("X-Tenant", {"description": "Idempotency keys are unique within it."}, False),
        ("X-Idempotent", {"schema": {"type": "boolean"}}, False),
    ],
)
def test_a_services_own_idempotency_header_gets_the_calls_key(service, name, about, is_key):
    definition = tool({"parameters": [{"name": name, "in": "header", "schema": TEXT} | about]})
    assert definition.idempotent == is_key == (name not in definition.parameters["properties"])
    assert sent(service, definition, {}).headers[name] == ("key-1" if is_key else None)
