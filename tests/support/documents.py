"""Small API documents, and calling the tools that come of them."""

import json

from tools_admin.definitions import arguments
from tools_admin.definitions.connection import Access, Connection
from tools_admin.sources import openapi
from tools_admin.sources.http import backend as http_backend

TEXT = {"type": "string"}
TEXTS = {"type": "array", "items": TEXT}


def document(paths, **top):
    version = {} if "swagger" in top else {"openapi": "3.0.3"}
    return openapi.read(json.dumps({**version, "paths": paths, **top}).encode())


def proposal(operation, path="/things", method="post", **top):
    (only,) = document({path: {method: operation}}, **top).proposals
    return only


def tool(operation, path="/things", method="post", **top):
    found = proposal(operation, path, method, **top)
    assert found.problem == ""
    return found.definition


def taking(schema, kind="application/json", **media):
    return {"requestBody": {"content": {kind: {"schema": schema, **media}}}}


def sent(service, definition, given):
    """The request that reaches the service, for arguments that the model is allowed to give."""
    access = Access(connection=Connection(base_url=service.url))
    http_backend.call(access, definition, arguments.validated(definition, given), "key-1", 1000)
    return service.ledger[-1]
