"""The part of the benchmark about reads through the gateway."""

import itertools
import json
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from http.client import HTTPConnection
from statistics import median
from urllib.parse import urlsplit

from tests.benchmarks.speed import litellm_gateway, rig
from tests.benchmarks.speed.report import figure, p95, span, target
from tests.benchmarks.speed.standard import CASES, Case
from tests.benchmarks.speed.targets import SETUPS, cpu_a_turn, share_of
from tests.support import mcp_requests

AGENT, TOOL = "outside", "fetch_order"
MOST_ADDED_MS, MOST_OF_A_TURN = 10, 0.25
CALLERS = 8
# Each read is of another order, or one would be taken for a retry of another that is running.
numbers = itertools.count()


def directly(url, order):
    return "GET", f"{urlsplit(url).path}/orders/{order}", None, {}


def by_mcp(path, tool, order, revision=mcp_requests.CURRENT):
    headers, body = mcp_requests.tool_call(tool, {"order_id": order}, revision)
    return "POST", path, json.dumps(body), headers


def by_the_api(order):
    body = {"agent": AGENT, "tool": TOOL, "arguments": {"order_id": order}}
    return "POST", "/api/calls", json.dumps(body), {}


WAYS = {"MCP": partial(by_mcp, f"/mcp/{AGENT}", TOOL), "the API": by_the_api}


class Caller:
    """One kept connection, with the plainest client, so that the time is the server's."""

    def __init__(self, url, request_for, token=""):
        self.connection, self.request_for = HTTPConnection(urlsplit(url).netloc), request_for
        self.headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        self.read()  # It connects, and a client's first call does more than the others.

    def read(self):
        """Return the milliseconds that it took."""
        method, path, body, headers = self.request_for(order := f"A-{next(numbers)}")
        began = time.perf_counter()
        self.connection.request(method, path, body, self.headers | headers)
        answer = self.connection.getresponse().read().decode()
        took = 1000 * (time.perf_counter() - began)
        assert order in answer, answer
        assert "shipped" in answer, answer
        return took

    def close(self):
        self.connection.close()


def new_caller(site, way):
    [person] = site.people(1, Case(agent=AGENT))
    return Caller(site.url, WAYS[way], person["tools_token"])


def one_round(bench, connect, cpu_seconds, size):
    """What each read added to the direct one before it, and the CPU that a read took, in ms."""
    with (
        closing(Caller(bench.url, partial(directly, bench.url))) as direct,
        closing(connect()) as caller,
    ):
        time.sleep(0.15)
        began = cpu_seconds()
        added = [-direct.read() + caller.read() for _ in range(size)]
        time.sleep(0.15)
        return added, 1000 * (cpu_seconds() - began) / size


def calls_a_second(bench, connect):
    size = bench.size(50, smoke=2)
    with ExitStack() as stack, ThreadPoolExecutor(CALLERS) as pool:
        callers = [stack.enter_context(closing(connect())) for _ in range(CALLERS)]
        began = time.perf_counter()
        list(pool.map(lambda caller: [caller.read() for _ in range(size)], callers))
        return CALLERS * size / (time.perf_counter() - began)


def report(bench, name, connect, rounds):
    """Print the figures, and return the median of what was added, and each round's CPU."""
    added, cpu = [one for each, _ in rounds[1:] for one in each], [one for _, one in rounds[1:]]
    figure(f"{name}, added", f"median {median(added):.1f} ms, p95 {p95(added):.1f} ms")
    figure(f"{name}, CPU", span(cpu))
    figure(f"{name}, {CALLERS} at once", f"{calls_a_second(bench, connect):.0f} calls a second")
    return median(added), cpu


async def gateway(bench):
    """A read through MCP and through the API, against calling its service directly."""
    sizes = bench.size([(20, 4), *[(100, 15)] * 3], smoke=[(1, 1), (2, 1)])  # The first warms up.
    agent = {"name": AGENT, "instructions": "None.", "tools": [TOOL], "gateway": True}
    for site in bench.sites(*SETUPS, with_released=False):
        site.import_catalog({"agents": [agent | {"grants": ["group:customers"]}]})
        connect = {way: partial(new_caller, site, way) for way in WAYS}
        rounds, turns = defaultdict(list), []
        for reads, turn_count in sizes:
            turns.append(await cpu_a_turn(site, CASES["new"], site.people(turn_count)))
            for way in WAYS:
                cpu_seconds = partial(rig.cpu_seconds, site)
                rounds[way].append(one_round(bench, connect[way], cpu_seconds, reads))
        figure(f"a standard turn, {site.setup}, CPU", span(turns[1:]))
        for way in WAYS:
            name = f"A read through {way}, {site.setup}"
            added, cpu = report(bench, name, connect[way], rounds[way])
            target(name, added, MOST_ADDED_MS, " ms more than directly")
            target(f"{name}, CPU", share_of(cpu, turns[1:]), MOST_OF_A_TURN, " of a turn's")
    beside_litellm(bench, [reads for reads, _ in sizes])


def beside_litellm(bench, sizes):
    if not litellm_gateway.PROGRAM.exists():
        figure("LiteLLM", "not installed")
        return
    with litellm_gateway.running(bench.folder(), bench.url) as (process, url, key):
        # It does not speak the current revision.
        request_for = partial(
            by_mcp, litellm_gateway.PATH, litellm_gateway.TOOL, revision=mcp_requests.PREVIOUS
        )
        connect = partial(Caller, url, request_for, key)
        rounds = [
            one_round(bench, connect, lambda: sum(process.cpu_times()[:2]), size) for size in sizes
        ]
        report(bench, "A read through LiteLLM's MCP gateway", connect, rounds)


PARTS = [gateway]
