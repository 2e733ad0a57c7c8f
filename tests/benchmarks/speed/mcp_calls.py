"""Calls each of the site's MCP tools through `execute` and through the bare SDK, in turn."""

import json
import logging
import os
import sys
import time

import django
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

os.environ["DJANGO_SETTINGS_MODULE"] = "agentsite.settings"
django.setup()

from tools_admin import execute  # noqa: E402
from tools_admin.models import ToolVersion, User  # noqa: E402

logging.getLogger("mcp").setLevel(logging.CRITICAL)  # The test server prints a banner.
ARGUMENTS, WARM_UP = {"order": "A-1"}, 3


def through_execute(version, user):
    began = time.perf_counter()
    result = execute.run(version, user, ARGUMENTS, "key")
    assert result.value == ARGUMENTS, result
    return 1000 * (time.perf_counter() - began)


async def bare(client):
    began = time.perf_counter()
    result = await client.call_tool("echo", ARGUMENTS)
    assert not result.is_error, result
    return 1000 * (time.perf_counter() - began)


def pairs(version, user, portal):
    connection = version.source.connection
    server = connection.base_url or StdioServerParameters(
        command=connection.command[0], args=connection.command[1:]
    )
    with portal.wrap_async_context_manager(Client(server)) as client:
        rounds = range(WARM_UP + int(sys.argv[1]))
        return [(through_execute(version, user), portal.call(bare, client)) for _ in rounds]


user = User.objects.create(username="caller")
versions = ToolVersion.objects.exclude(source=None).select_related("source").order_by("pk")
with start_blocking_portal() as portal:
    print(json.dumps({one.definition.name: pairs(one, user, portal)[WARM_UP:] for one in versions}))
