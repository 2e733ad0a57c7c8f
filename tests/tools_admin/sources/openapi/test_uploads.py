"""Operations that take files."""

import json

import pytest

from audit import log
from tests.support.attached import FILE, FILES, photo, turn_with
from tests.support.documents import TEXT, taking, tool
from tests.support.gitea import PASSWORD, PRIVATE, gitea  # noqa: F401
from tests.support.scripted import calls, say
from tools_admin.catalog import plans, sync_sources
from tools_admin.models import Source, Tool
from tools_admin.sources import openapi

BINARY = {"type": "string", "format": "binary"}
MULTIPART = "multipart/form-data"


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (BINARY | {"description": "A photo"}, FILE | {"description": "A photo."}),
        ({"type": "string", "contentMediaType": "application/octet-stream"}, FILE),
        ({"contentMediaType": "image/png"}, FILE),
        ({}, FILE),
        ({"anyOf": [BINARY, {"type": "null"}]}, FILE),
        ({"type": "array", "items": BINARY, "maxItems": 3}, FILES | {"maxItems": 3}),
        ({"type": "array", "items": {}}, FILES),
        ({"type": "string", "contentMediaType": "application/json"}, TEXT),
        ({"type": "string", "contentMediaType": "image/png", "contentEncoding": "base64"}, TEXT),
    ],
)
def test_a_part(written, meant):
    definition = tool(taking({"properties": {"note": TEXT, "file": written}}, MULTIPART))
    assert definition.parameters["properties"] == {"note": TEXT, "file": meant}


def test_a_form_with_a_file_is_multipart():
    field = {"name": "photo", "in": "formData", "type": "file", "required": True}
    form = {"schema": {"properties": {"photo": BINARY}, "required": ["photo"]}}
    either = {"content": {"application/x-www-form-urlencoded": form, MULTIPART: form}}
    for one in [tool({"parameters": [field]}, swagger="2.0"), tool({"requestBody": either})]:
        assert (one.request.content_type, one.file_arguments) == (MULTIPART, ["photo"])
        assert one.parameters["required"] == ["photo"]


@pytest.mark.parametrize(
    ("content", "sent_as"),
    [
        ({"application/octet-stream": {"schema": BINARY}}, "application/octet-stream"),
        ({"application/pdf": {}}, "application/pdf"),
        ({"image/*": {"schema": BINARY}}, "*/*"),
        ({"*/*": {"schema": BINARY}}, "*/*"),
        ({"image/png": {}, "image/jpeg": {}}, "*/*"),
    ],
)
def test_a_raw_body(content, sent_as):
    definition = tool({"requestBody": {"content": content}})
    assert (definition.request.whole_body, definition.request.content_type) == ("file", sent_as)
    assert definition.parameters["properties"] == {"file": FILE}


def test_a_photo_is_attached_to_an_issue_in_gitea(world, gitea):  # noqa: F811
    document, path = gitea.document(), "/repos/{owner}/{repo}/issues/{index}/assets"
    document["paths"] = {path: {"post": document["paths"][path]["post"]}}
    auth = {"type": "basic", "username": "alice", "password": PASSWORD}
    world.import_catalog({"sources": [{"name": "gitea", "base_url": gitea.api_url, "auth": auth}]})
    source = Source.objects.get(name="gitea")
    proposals = openapi.read(json.dumps(document).encode()).proposals
    sync_sources.remember(log.COMMAND_LINE, source, proposals)
    plans.importing(lambda _: sync_sources.take(log.COMMAND_LINE, source))
    upload = Tool.objects.get(published__source=source)
    upload.groups.set(world.customer.groups.all())
    Tool.objects.filter(pk=upload.pk).update(enabled=True, reviewed=True)
    world.set_agent(tools=[upload.name], attachments=True)

    asked = {"owner": "alice", "repo": "diary", "index": 1, "attachment": "file_1"}
    turn_with(world, [photo("Вмятина 1.jpg")], calls((upload.name, asked)), say("Attached."))
    world.approve()
    world.work()
    [asset] = gitea.api("alice", "GET", f"/repos/{PRIVATE}/issues/1/assets")
    stored = gitea.http.get(asset["browser_download_url"], auth=("alice", PASSWORD))
    assert (asset["name"], stored.content) == ("Вмятина 1.jpg", photo().content)
