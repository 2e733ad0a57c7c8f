"""The parts of the benchmark that have a target."""

import asyncio
import json
import subprocess
import time
from collections import defaultdict
from contextlib import ExitStack
from itertools import cycle
from statistics import median

import psycopg

from tests.benchmarks.speed import rig
from tests.benchmarks.speed.peers import PEERS
from tests.benchmarks.speed.report import figure, p95, span, spread, target
from tests.benchmarks.speed.standard import ANSWER, CASES, QUESTION
from tests.support.site import ONE_PROCESS, SEVERAL, Api

SETUPS = [ONE_PROCESS, SEVERAL]
# What each is called, and the most CPU that it may take as a share of LangGraph's.
CPU_TARGETS = {
    "new": ("a new conversation", 0.8),
    "long": ("200 earlier messages", 0.8),
    "http": ("HTTP tools", 1.0),
}
MOST_LINES = 32_650
NOTICEABLE_MS = 500
# It runs at the commit, when the transaction has all the locks that it will take.
HOLD_AT_COMMIT = """
CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql
AS 'BEGIN PERFORM pg_sleep({seconds}); RETURN NULL; END';
CREATE CONSTRAINT TRIGGER hold AFTER INSERT ON chat_message INITIALLY DEFERRED
FOR EACH ROW WHEN (NEW.conversation_id = '{conversation}') EXECUTE FUNCTION hold();
"""


async def cpu_a_turn(site, case, people):
    pages = await rig.open_pages(site, people)
    # Each conversation has had one turn, as the peers' have a checkpoint.
    for page in pages if case.earlier else []:
        await rig.turn(page, "hello")
    await asyncio.sleep(0.15)
    began = rig.cpu_seconds(site)
    for page in pages:
        shown = await rig.turn(page, case.question)
        assert ANSWER.strip() in shown, shown
        assert "shipped" in shown, shown
    await asyncio.sleep(0.15)
    used = rig.cpu_seconds(site) - began
    await rig.close(pages)
    return 1000 * used / len(pages)


def share_of(ours, theirs):
    """Rounds are compared one by one, since a machine's speed drifts between them."""
    return median(one / other for one, other in zip(ours, theirs, strict=True))


async def cpu(bench):
    """CPU for the standard turn, against LangGraph."""
    sizes = bench.size([4, 15, 15, 15], smoke=[1, 2])  # The first round warms up.
    sites = bench.sites(*SETUPS)
    with ExitStack() as stack:
        names = PEERS if bench.has_all_peers else ["LangGraph"]
        peers = {name: stack.enter_context(rig.peer(name, bench.url)) for name in names}
        for key, (title, most) in CPU_TARGETS.items():
            case, figures = CASES[key], defaultdict(list)
            for size in sizes:
                for name, measure in peers.items():
                    figures[name].append(measure(key, size))
                for site in sites:
                    people = site.people(size, case)
                    figures[site.name].append(await cpu_a_turn(site, case, people))
            for name, each in figures.items():
                figure(f"{title}, {name}", span(each[1:]))
            for setup in SETUPS:
                ours, _ = bench.sites(setup)
                share = share_of(figures[ours.name][1:], figures["LangGraph"][1:])
                target(f"CPU, {title}, {setup}", share, most, " of LangGraph's")


async def paced(bench):
    """CPU for the standard turn when its chunks are 10 ms apart."""
    sites, rounds = bench.sites(*SETUPS), []
    for size in bench.size([1, 5, 5, 5], smoke=[1, 1]):
        # All at once, since these turns mostly wait.
        work = [cpu_a_turn(site, CASES["paced"], site.people(size)) for site in sites]
        rounds.append(await asyncio.gather(*work))
    figures = dict(zip(sites, zip(*rounds[1:], strict=True), strict=True))
    for site, each in figures.items():
        figure(site.name, span(each))
    for setup in SETUPS:
        share = share_of(*(figures[site] for site in bench.sites(setup)))
        target(f"CPU, chunks 10 ms apart, {setup}", share, 0.5, " of the release's")


async def statements(bench):
    """Statements and transactions for the standard turn, sent through the API."""
    for site in bench.sites(*SETUPS):
        counts = []
        for person in site.people(bench.size(7, smoke=3)):
            api, path = Api(site, person["token"]), f"/conversations/{person['conversation']}"
            api.get(path)  # A token's first use is noted.
            before = rig.database_counts(site)
            api.post(f"{path}/messages", text=QUESTION)
            while True:  # Asking whether it has ended would add to the count.
                after = rig.database_counts(site)
                await asyncio.sleep(0.2)
                if after == rig.database_counts(site):
                    break
            if api.get(path)["status"] == "idle":
                counts.append([now - then for now, then in zip(after, before, strict=True)])
        made, transactions = min(counts)  # Some include a round of the sweeper.
        figure(site.name, f"{made} statements, {transactions} transactions")
        if not site.is_released:
            target(f"Statements for a turn, {site.setup}", made, 60)


async def first_token(bench):
    """From sending a message to its first token on the socket."""
    sites, waits = bench.sites(*SETUPS), defaultdict(list)
    pages = [await rig.open_page(site, *site.people(1)) for site in sites]
    for _ in range(3 + bench.size(30, smoke=2)):
        for site, page in zip(sites, pages, strict=True):
            await asyncio.sleep(0.05)
            waits[site].append((await rig.listen(page, tokens=2, rate=20)).first)
    await rig.close(pages)
    for site in sites:
        figure(site.name, spread(waits[site][3:]))
    for setup in SETUPS:
        share = share_of(*(waits[site][3:] for site in bench.sites(setup)))
        target(f"First token, {setup}", share, 0.6, " of the release's wait")


async def memory(bench):
    """Resident memory, after the same turns on each site."""
    for setup in SETUPS:
        sizes = []
        for site in bench.sites(setup):
            await asyncio.gather(
                *(rig.talk(site, one, bench.size(5, smoke=1)) for one in site.people(4))
            )
            sizes.append(sum(rig.megabytes(site)))
            figure(site.name, f"{sizes[-1]} MB")
        target(f"Memory, {setup}", *sizes, " MB")


async def burst(bench):
    """100 turns begun within a second, on PostgreSQL."""
    waits = {site: [] for site in bench.sites(SEVERAL)}
    for _ in range(bench.size(3, smoke=1)):
        for site, each in waits.items():
            heard = await rig.stream_to_many(site, bench.size(100, smoke=4), 100, ramp_seconds=1)
            each.append(1000 * p95([one.first for one in heard]))
    for site, each in waits.items():
        figure(f"p95 to the first token, {site.name}", span(each))
    share = share_of(*waits.values())
    target("100 turns in a second, p95 to the first token", share, 1 / 3, " of the release's")


async def streams(bench):
    """250 conversations streaming 50 tokens a second, on PostgreSQL."""
    count, tokens, ramp_seconds = bench.size((250, 750, 7), smoke=(4, 100, 0.2))
    for site in bench.sites(SEVERAL):
        heard = await rig.stream_to_many(site, count, tokens, ramp_seconds)
        lags = [lag for one in heard for lag in one.lags]
        # Lag would look good if most of them were still waiting to begin.
        last_begins = max(one.began + one.first for one in heard)
        late = sum(one.began + one.first + tokens / rig.RATE < last_begins for one in heard)
        rate = median(tokens / (one.ended - one.began - one.first) for one in heard)
        figure(site.name, f"lag {spread(lags)}; {count - late} at once, {rate:.0f} tokens a second")
        if not site.is_released:
            target("250 streams, p95 lag", 1000 * p95(lags), 250, " ms")
            target("250 streams, those that ended before the last began", late, 0)


async def delay_beside(site, disturbance):
    """How much longer than usual, in ms, the slowest turn takes while `disturbance` runs."""

    async def timed_turn():
        began = time.monotonic()
        await rig.turn(next(turns), QUESTION)
        return time.monotonic() - began

    pages = await rig.open_pages(site, site.people(5))
    turns = cycle(pages)
    usual, times = median([await timed_turn() for _ in range(5)]), []
    disturbing = asyncio.create_task(disturbance)
    while not disturbing.done():
        times.append(await timed_turn())
        await asyncio.sleep(0.1)
    await disturbing
    await rig.close(pages)
    return 1000 * (max(times) - usual)


async def hold_a_turn(site, person, seconds):
    with psycopg.connect(site.env["DATABASE_URL"], autocommit=True) as database:
        database.execute(HOLD_AT_COMMIT.format(seconds=seconds, **person))
        await rig.talk(site, person, 1)
        await asyncio.to_thread(database.execute, "DROP FUNCTION hold CASCADE")


def api_document(operations):
    text = {"type": "string"}
    paths = {
        f"/things{n}/{{id}}": {
            "get": {
                "operationId": f"get_thing_{n}",
                "summary": f"Gets a thing of kind {n}.",
                "parameters": [{"name": "id", "in": "path", "required": True, "schema": text}],
                "responses": {"200": {"description": "The thing."}},
            }
        }
        for n in range(operations)
    }
    return {"openapi": "3.0.3", "info": {"title": "Things", "version": "1"}, "paths": paths}


async def isolation(bench):
    """How far a held transaction, or a big import, delays other conversations on PostgreSQL."""
    operations, seconds = bench.size((2000, 1.5), smoke=(20, 0.7))
    for site in bench.sites(SEVERAL):
        (site.folder / "api.json").write_text(json.dumps(api_document(operations)))
        command = ["openapi", "import", "api.json", "--source", "things", "--base-url", bench.url]
        disturbances = {
            "a held transaction": hold_a_turn(site, *site.people(1), seconds),
            f"an import of {operations:,} operations": asyncio.to_thread(site.run, *command),
        }
        for name, disturbance in disturbances.items():
            delay = await delay_beside(site, disturbance)
            figure(f"{name}, {site.name}", f"{delay:.0f} ms")
            if not site.is_released:
                target(f"Longest delay beside {name}", delay, NOTICEABLE_MS, " ms")


async def lines(bench):
    """Lines of Python, outside tests and migrations."""

    def count(*commit):
        command = ["git", "grep", "-ch", "", *commit, "--", "*.py", ":!tests", ":!*/migrations/*"]
        return sum(map(int, subprocess.check_output(command, cwd=rig.ROOT).split()))

    figure("released", f"{count(rig.RELEASED):,}")
    target("Lines of source", count(), MOST_LINES)


# Memory is read before the crowds, and the import leaves a big catalog behind it.
PARTS = [lines, cpu, paced, statements, first_token, memory, burst, streams, isolation]
