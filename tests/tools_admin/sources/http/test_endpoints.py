"""Path values with slashes, for a service that decodes a path before it routes it."""

from urllib.parse import quote

import pytest

from audit import log
from tests.support import catalogs, documents
from tests.support.scripted import calls, say
from tools_admin.catalog import sync_sources
from tools_admin.models import Source

LISTED = ["/repos/{repo}", "/repos/{repo}/keys", "/repos/{repo}/files/{path}"]


@pytest.mark.parametrize(
    ("path", "value", "is_sent"),
    [
        ("/repos/{a}", "https://example.com/a//b/?c=d#e", True),
        ("/repos/{a}", "group/project", True),
        ("/repos/a/files/{a}", "docs/keys", True),
        ("/repos/{a}", "https://example.com/../../a", False),
        ("/repos/{a}", "..?a", False),
        ("/repos/{a}", "a/keys", False),
        ("/repos/{a}", "a\\Keys", False),
        ("/repos/{a}", "a/files/docs/b.md", False),
        ("/{a}", "orders/A-1", False),
    ],
)
def test_a_value_never_reaches_another_operation(world, path, value, is_sent):
    world.set_catalog(add_note=catalogs.tool("add_note", "read", "GET", path, a=documents.TEXT))
    listed = documents.document({one: {"get": {}} for one in LISTED}).proposals
    sync_sources.remember(log.COMMAND_LINE, Source.objects.get(), listed)
    world.turn(calls(("add_note", {"a": value})), say("Done."))
    assert world.statuses == ["done" if is_sent else "failed"]
    sent = [path.format(a=quote(value, safe=""))] * is_sent
    assert [request.path for request in world.service.ledger] == sent
