"""The parts of the benchmark that run only when they are named. They measure this tree alone."""

import asyncio
import os
import re
import subprocess
import sys
import time

from tests.benchmarks.speed import rig
from tests.benchmarks.speed.report import figure, spread
from tests.benchmarks.speed.standard import ANSWER, QUESTION
from tests.support.site import ONE_PROCESS, SEVERAL

RAMP_SECONDS = 10


async def approval(bench):
    """From an approval's request to the tool's start."""
    for site in bench.sites(ONE_PROCESS, SEVERAL, with_released=False):
        page, starts = await rig.open_page(site, *site.people(1)), []
        approver = site.add_user("approver", "--staff", "--group", "Approvers")
        for _ in range(5 + bench.size(40, smoke=2)):
            await rig.turn(page, "act", "call waiting")
            (item,) = approver.get("/approvals")["items"]
            began = time.time()
            approver.post(f"/approvals/{item['id']}/approve", digest=item["digest"])
            shown = "".join([frame async for frame in rig.frames_until(page, rig.ANSWERED)])
            starts.append(float(re.findall(r"<bdi>(\d{10}\.\d+)", shown)[-1]) - began)
        figure(site.name, spread(starts[5:]))
        await page.close()


async def crowd(bench):
    """400 streams, which is more than a worker runs at once."""
    count, tokens = bench.size((400, 1000), smoke=(4, 10))
    for site in bench.sites(ONE_PROCESS, SEVERAL, with_released=False):
        heard = await rig.stream_to_many(site, count, tokens, RAMP_SECONDS)
        late = [one.was_queued for one in heard if one.first > RAMP_SECONDS]
        parts = [
            f"token lag {spread([lag for one in heard for lag in one.lags])}",
            f"first token {spread([one.first for one in heard])}",
            f"all whole in {max(one.ended for one in heard) - heard[0].began:.0f} s",
            f"{len(late)} waited over 10 s, {sum(late)} of them shown as queued",
        ]
        figure(site.name, "; ".join(parts))


async def sockets(bench):
    """Memory and CPU for 2,000 idle sockets."""
    (site,) = bench.sites(SEVERAL, with_released=False)
    before = rig.megabytes(site)[0]
    pages = await rig.open_pages(site, site.people(bench.size(200, smoke=1)) * 10)
    began, pings = rig.cpu_seconds(site), bench.size(7, smoke=1)
    for _ in range(pings):  # As real pages do, every ten seconds, until each is looked over again.
        for page in pages:
            await asyncio.gather(page.send("ping"), asyncio.sleep(10 / len(pages)))
        assert {await page.recv() for page in pages} == {"pong"}
    busy = rig.cpu_seconds(site) - began
    assert ANSWER.strip() in await rig.turn(pages[0], QUESTION)
    figure(
        f"{len(pages)} idle sockets",
        f"Daphne from {before} to {rig.megabytes(site)[0]} MB; "
        f"{busy:.1f} s of CPU for {pings} pings each",
    )
    await rig.close(pages)


async def growth(bench):
    """Memory over 10,000 standard turns, four at a time."""
    (site,) = bench.sites(ONE_PROCESS, with_released=False)
    rounds, batches = bench.size((10, 25), smoke=(1, 1))
    for number in range(1, rounds + 1):
        for _ in range(batches):
            await asyncio.gather(*(rig.talk(site, person, 10) for person in site.people(4)))
        figure(f"after {40 * batches * number:,} turns", f"{sum(rig.megabytes(site))} MB")


async def big_log(bench):
    """Pages and commands over a million events, on SQLite and then on PostgreSQL."""
    for variables in [{}, {"AGENTSITE_TEST_ON_POSTGRESQL": "1"}]:
        command = [sys.executable, "-m", "tests.benchmarks.big_log"]
        subprocess.run(command, env=os.environ | variables, check=True)


PARTS = [approval, crowd, sockets, growth, big_log]
