"""`make bench`. Name parts to run only those. PostgreSQL and Redis come from `.ci/services`."""

import asyncio
import json
import re
import resource
import subprocess
import sys
import time
from collections import defaultdict
from statistics import median, quantiles

from tests.benchmarks.speed import rig
from tests.benchmarks.speed.peers import PEERS
from tests.benchmarks.speed.standard import ANSWER, QUESTION, TURNS, WARM_UP
from tests.support.site import ONE_PROCESS, SEVERAL

SENT_AT = re.compile(r"q(\d{5})")
STREAMED, RATE, RAMP_SECONDS = 1000, 50, 10
ROUNDS = 3


def report(what, figure):
    print(f"{what}: {figure}", flush=True)


def spread(seconds):
    return (
        f"median {1000 * median(seconds):.0f} ms, p95 {1000 * quantiles(seconds, n=20)[-1]:.0f} ms"
    )


async def cpu_a_turn(site, earlier):
    # Each conversation has had one turn, as the peers' have a checkpoint.
    pages = await rig.open_pages(site, rig.people(site, WARM_UP + TURNS, max(earlier - 2, 0)))
    for page in pages if earlier else []:
        await rig.turn(page, "hello")
    for number, page in enumerate(pages):
        if number == WARM_UP:
            began = rig.cpu_seconds(site)
        assert ANSWER.strip() in await rig.turn(page, QUESTION)
    await asyncio.sleep(0.1)
    used = rig.cpu_seconds(site) - began
    await asyncio.gather(*(page.close() for page in pages))
    return 1000 * used / TURNS


async def cpu(url, sites):
    """In rounds, since a shared machine's speed drifts from one minute to the next."""
    for earlier in [0, 200]:
        figures = defaultdict(list)
        for _ in range(ROUNDS):
            for name in PEERS:
                output = subprocess.check_output(rig.module("peers", name, url, earlier))
                figures[name].append(float(output))
            for setup, site in sites.items():
                figures[f"Agentsite, {setup}"].append(await cpu_a_turn(site, earlier))
        for name, each in figures.items():
            figure = f"median {median(each):.0f} ms, from {min(each):.0f} to {max(each):.0f}"
            report(f"CPU a turn, {earlier} earlier, {name}", figure)


async def latency(url, sites):
    for setup, site in sites.items():
        (page,) = await rig.open_pages(site, rig.people(site, 1))
        approver, first_tokens, starts = (
            site.add_user("approver", "--staff", "--group", "Approvers"),
            [],
            [],
        )
        for _ in range(WARM_UP + TURNS):
            await asyncio.sleep(0.25)
            began = time.time()
            await rig.say(page, "stream 2 10")
            times = [
                time.time()
                async for frame in rig.frames_until(page, rig.ANSWERED)
                if SENT_AT.search(frame)
            ]
            first_tokens.append(times[0] - began)
        for _ in range(WARM_UP + TURNS):
            await rig.turn(page, "act", "call waiting")
            (item,) = approver.get("/approvals")["items"]
            began = time.time()
            approver.post(f"/approvals/{item['id']}/approve", digest=item["digest"])
            shown = "".join([frame async for frame in rig.frames_until(page, rig.ANSWERED)])
            starts.append(float(re.findall(r"<bdi>(\d{10}\.\d+)", shown)[-1]) - began)
        report(f"Message to first token, {setup}", spread(first_tokens[WARM_UP:]))
        report(f"Approval to tool start, {setup}", spread(starts[WARM_UP:]))
        await page.close()


async def listen(page, delay):
    """Return each token's lag, the wait for the first, and whether the page said it was queued."""
    await asyncio.sleep(delay)
    lags, began, first, was_queued = {}, time.time(), None, False
    await rig.say(page, f"stream {STREAMED} {RATE}")
    async for frame in rig.frames_until(page, rig.ANSWERED):
        now = time.time()
        was_queued |= 'class="in-line"' in frame
        for stamp in SENT_AT.findall(frame):
            lags.setdefault(stamp, (now - int(stamp) / 1000) % 100)
            first = first or now - began
    answer = frame.partition(rig.ANSWERED)[2].partition('class="tools"')[0]
    assert len(SENT_AT.findall(answer)) == STREAMED, frame[:2000]
    return list(lags.values()), first, was_queued


async def streams(url, sites, counts=(50, 100)):
    for setup, count in zip(sites, counts, strict=True):
        pages = await rig.open_pages(sites[setup], rig.people(sites[setup], count))
        await rig.turn(pages[0], "stream 5 50")  # A process's first turn loads its code.
        began, used = time.time(), rig.cpu_seconds(sites[setup])
        # They begin over ten seconds and last twenty, so all stream at once for ten.
        heard = await asyncio.gather(
            *(listen(page, RAMP_SECONDS * n / count) for n, page in enumerate(pages))
        )
        lags = [lag for each, _, _ in heard for lag in each]
        late = [was_queued for _, first, was_queued in heard if first > RAMP_SECONDS]
        parts = [
            f"token lag {spread(lags)}",
            f"first token {spread([first for _, first, _ in heard])}",
            f"all whole in {time.time() - began:.0f} s",
            f"{rig.cpu_seconds(sites[setup]) - used:.1f} s of CPU",
            f"{len(late)} waited over 10 s, {sum(late)} of them shown as queued",
        ]
        report(f"{count} streams, {setup}", "; ".join(parts))
        await asyncio.gather(*(page.close() for page in pages))


async def crowd(url, sites):
    await streams(url, sites, [400, 400])


async def sockets(url, sites):
    site = sites[SEVERAL]
    before = rig.megabytes(site)[0]
    pages = await rig.open_pages(site, rig.people(site, 200) * 10)
    began = rig.cpu_seconds(site)
    for _ in range(7):  # As real pages do, every ten seconds, until each is looked over again.
        for page in pages:
            await asyncio.gather(page.send("ping"), asyncio.sleep(10 / len(pages)))
        assert {await page.recv() for page in pages} == {"pong"}
    busy = rig.cpu_seconds(site) - began
    assert ANSWER.strip() in await rig.turn(pages[0], QUESTION)
    report(
        f"{len(pages)} idle sockets",
        f"Daphne from {before} to {rig.megabytes(site)[0]} MB; "
        f"{busy:.1f} s of CPU for seven pings each",
    )
    await asyncio.gather(*(page.close() for page in pages))


async def memory(url, sites):
    async def talk(site, person):
        async with await rig.open_page(site, person) as page:
            for _ in range(10):
                await rig.turn(page, QUESTION)

    with rig.running(url, ONE_PROCESS) as site:
        everyone, sizes = rig.people(site, 1000), []
        for start in range(0, 1000, 4):
            await asyncio.gather(*(talk(site, person) for person in everyone[start : start + 4]))
            sizes += rig.megabytes(site) if (start + 4) % 100 == 0 else []
        report("MB after each 1,000 turns, one process", json.dumps(sizes))


PARTS = {part.__name__: part for part in [cpu, latency, streams, crowd, sockets, memory]}


def main(*names):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with rig.model_server() as url:
        for name in names or PARTS:
            with rig.running(url, ONE_PROCESS) as one, rig.running(url, SEVERAL) as several:
                asyncio.run(PARTS[name](url, {ONE_PROCESS: one, SEVERAL: several}))


main(*sys.argv[1:])
