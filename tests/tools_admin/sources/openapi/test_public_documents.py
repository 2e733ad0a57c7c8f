"""The documents that Adyen, Qdrant, Redocly, Slack and Swagger publish, against our own server."""

import re
from urllib.parse import parse_qs

import pytest

from audit.lib.text import to_json
from tests.support.documents import sent
from tests.support.needs import public_data
from tools_admin.definitions import schemas
from tools_admin.definitions.connection import Access, Connection
from tools_admin.definitions.tool_files import File
from tools_admin.sources import openapi
from tools_admin.sources.http import backend as http_backend
from tools_admin.sources.openapi.schemas import BUDGET


@pytest.fixture(scope="module")
def proposals():
    files = [
        path for path in public_data("openapi").glob("*/*") if path.suffix in {".json", ".yaml"}
    ]
    return [one for path in files for one in openapi.read(path.read_bytes()).proposals]


@pytest.fixture(scope="module")
def tools(proposals):
    return {one.key: one.definition for one in proposals if one.definition}


def test_every_operation_is_imported(proposals, tools):
    assert (len(proposals), len(tools)) == (298, 298)
    assert {key: one.file_arguments for key, one in tools.items() if one.file_arguments} == {
        "POST /pet/{petId}/uploadImage": ["file"],
        "POST /collections/{collection_name}/snapshots/upload": ["snapshot"],
        "POST /collections/{collection_name}/shards/{shard_id}/snapshots/upload": ["snapshot"],
    }


def check_acceptable(schema):
    if isinstance(schema, dict):
        assert not schema.keys() & {"$ref", "allOf", "oneOf", "nullable", "readOnly"}
        types = schemas.types_of(schema) if "type" in schema else set()
        assert ("array" in types, "object" in types) == ("items" in schema, "properties" in schema)
        assert all(re.fullmatch(r"[\w.-]{1,64}", name) for name in schema.get("properties", {}))
        schemas.map_parts(schema, check_acceptable)


def test_providers_accept_every_schema_and_none_asks_for_a_credential(tools):
    for definition in tools.values():
        properties = definition.parameters["properties"]
        check_acceptable(definition.parameters)
        assert len(to_json(properties)) <= BUDGET
        assert not properties.keys() & {"token", "api_key", "client_secret", "Idempotency-Key"}


def test_every_argument_of_every_operation_reaches_the_service(service, tools):
    access = Access(connection=Connection(base_url=service.url))
    for key, definition in tools.items():
        given = {name: f"v{n}v" for n, name in enumerate(definition.parameters["properties"])}
        files = {name: File("a.bin", given[name]) for name in definition.file_arguments}
        http_backend.call(access, definition, given | files, "key-1", 1000)
        request = service.ledger[-1]
        assert re.fullmatch(re.sub(r"\{.*?\}", r"v\\d+v", key), f"{request.method} {request.path}")
        wire = f"{request.path} {request.raw_query} {request.headers} {request.body}"
        assert all(wire.count(value) == 1 for value in given.values()), key


PAYMENT = {
    "amount": {"currency": "EUR", "value": 1000},
    "merchantAccount": "Shop",
    "paymentMethod": {"type": "ideal"},
    "reference": "A-1",
    "returnUrl": "https://shop.example/back",
}
POINTS = {"points": [{"id": 1, "vector": [0.5, 0.1], "payload": {"city": "Oslo"}}]}
SEARCH = {"query": [0.5], "filter": {"must": [{"key": "city", "match": {"value": "Oslo"}}]}}
TICKET = {"ticketType": "general", "ticketDate": "2030-01-01"}
USERS = [{"username": "a"}, {"username": "b"}]


@pytest.mark.parametrize(
    ("key", "given", "target", "body"),
    [
        ("GET /pet/findByTags", {"tags": ["a", "b"]}, "/pet/findByTags?tags=a&tags=b", None),
        ("POST /pet/{petId}", {"petId": 7, "name": "Rex"}, "/pet/7?name=Rex", None),
        ("POST /user/createWithList", {"body": USERS}, "/user/createWithList", USERS),
        ("PUT /user/{username}", {"username": "a", "body_username": "b"}, "/user/a", USERS[1]),
        ("POST /tickets", TICKET, "/tickets", TICKET),
        ("POST /payments", PAYMENT, "/payments", PAYMENT),
        ("POST /chat.postMessage", {"channel": "C1"}, "/chat.postMessage", {"channel": ["C1"]}),
        (
            "PUT /collections/{collection_name}/points",
            {"collection_name": "c", "wait": True, "body": POINTS},
            "/collections/c/points?wait=true",
            POINTS,
        ),
        (
            "POST /collections/{collection_name}/points/query",
            {"collection_name": "c", **SEARCH},
            "/collections/c/points/query",
            SEARCH,
        ),
    ],
)
def test_a_real_call(service, tools, key, given, target, body):
    request = sent(service, tools[key], given)
    path, _, query = target.partition("?")
    assert (request.path, request.query, request.body) == (path, parse_qs(query), body)
