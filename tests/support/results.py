"""What the model is told of one read, answered in any way by any kind of tool."""

from agentsite.tools import tool
from tests.support import catalogs
from tests.support.mcp_raw import misbehave, reply
from tests.support.scripted import calls, say
from tests.support.service import Answer
from tools_admin.catalog import sync_python

to_return = {}


@tool(effect="read")
def look_up():
    """Returns what the test wants."""
    return to_return.pop("value")


def told(world, name, **arguments):
    world.turn(calls((name, arguments)), say("Here it is."))
    return world.told[-1]


def from_http(world, body, kind="application/json", status=200, **entry):
    world.set_catalog(get_order=entry)
    world.service.answer = lambda request: Answer(body, status, {"Content-Type": kind})
    return told(world, "get_order", order_id="A-1")


def from_mcp(world, result=None, error=None, **entry):
    def answer(request):
        if error:
            return {"jsonrpc": "2.0", "id": request.body["id"], "error": error}
        return reply(request, result)

    misbehave(world.service, answer)
    source = catalogs.shop(world.service.url)["sources"][0] | {"name": "desk", "kind": "mcp"}
    world.import_catalog({"sources": [source]})
    entry |= {"source": "desk", "remote": "find", "description": "Finds.", "effect": "read"}
    return from_only_tool(world, "find", entry)


def from_python(world, value, **entry):
    to_return["value"] = value
    sync_python.sync(__name__)
    return from_only_tool(world, "look_up", entry)


def from_only_tool(world, name, entry):
    world.import_catalog({"tools": [{"name": name, "grants": catalogs.CUSTOMERS, **entry}]})
    world.set_agent(tools=[name])
    return told(world, name)
