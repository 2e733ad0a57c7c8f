"""What an outside agent does, by MCP and by the API, and its user's list of those calls."""

from functools import cache

from tests.benchmarks.features import talk_data
from tests.benchmarks.features.talk_ways import NUMBERS, Page, check, with_tools
from tests.support import catalogs
from tests.support.outside_agent import Outside

ORDER_LINE = {"type": "object", "properties": {"id": catalogs.ORDER_ID}, "required": ["id"]}


class ByMcp(Outside):
    name = "gateway, MCP"

    def __init__(self, shop, agent="support"):
        self.agent = agent
        self.user = shop.world.add_user(f"user{next(NUMBERS)}", "customers", customer_id="C-1")
        super().__init__(shop.server, self.user, agent)

    def tools(self):
        return self.ask("tools/list")["tools"]

    def read(self, tool, arguments):
        assert not (result := self.call(tool, arguments))["isError"], result


class ByApi(ByMcp):
    name = "gateway, API"

    def tools(self):
        return self.get(f"/agents/{self.agent}/tools").json()["items"]

    def read(self, tool, arguments):
        answer = self.post_call(tool, arguments, agent=self.agent).json()
        assert answer["status"] == "done", answer


def listing_tools(shop, way, size):
    outside = way(shop, with_tools(shop, size))

    def list_tools():
        assert len(outside.tools()) >= size

    return list_tools


def in_a_big_catalog(shop, way, size):
    outside = way(shop, with_tools(shop, size))
    return lambda: outside.read(f"get_{size}_1", {"order_id": "A-1"})


def big_arguments(shop, way, size):
    orders = {"type": "array", "items": ORDER_LINE}
    tool = catalogs.tool("quote", "read", "POST", "/quotes", orders=orders)
    agent = catalogs.shop("")["agents"][0] | {"name": "quotes", "tools": ["quote"], "gateway": True}
    shop.world.import_catalog({"tools": [tool], "agents": [agent]})
    outside, arguments = way(shop, "quotes"), talk_data.records(size)
    return lambda: outside.read("quote", arguments)


def big_result(shop, way, size):
    outside, result = way(shop), talk_data.records(size)
    shop.world.service.answer = lambda request: result
    return lambda: outside.read("get_order", {"order_id": "A-1"})


@cache
def with_calls(shop, way, size):
    person = way(shop)
    talk_data.outside_calls(person.user, size)
    return person


def after_many_calls(shop, way, size):
    outside = with_calls(shop, way, size)
    return lambda: outside.read("get_order", {"order_id": "A-1"})


def listing_calls(shop, way, size):
    person = with_calls(shop, way, size)
    return lambda: check(person.client.get("/calls/"), "A-")


def measure_all(shop):
    ways = [ByMcp, ByApi]
    shop.rows("List tools", ways, "tools", 5, 100, listing_tools)
    shop.rows("A call with a big catalog", ways, "tools", 5, 100, in_a_big_catalog)
    shop.rows("A call with big arguments", ways, "records", 1, 40, big_arguments)
    shop.rows("A call with a big result", ways, "records", 1, 500, big_result)
    shop.rows("A call after many others", ways, "calls", 10, 1000, after_many_calls)
    shop.rows("List outside agents' calls", [Page], "calls", 10, 1000, listing_calls)
