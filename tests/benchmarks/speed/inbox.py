"""The part of the benchmark about the inbox."""

import json
import time
from statistics import median

import httpx2

from tests.benchmarks.speed import rig
from tests.benchmarks.speed.report import figure, spread, target
from tests.benchmarks.speed.targets import SETUPS

MOST_MILLISECONDS = 300
WARM_UP = 2


async def open_often(site, cookie, page, socket, times):
    """The seconds until the page has come, and until its socket's first frame has too."""
    pages, whole = [], []
    async with httpx2.AsyncClient(headers={"Cookie": cookie}, timeout=120) as client:
        for _ in range(WARM_UP + times):
            began = time.monotonic()
            (await client.get(site.url + page)).raise_for_status()
            pages.append(time.monotonic() - began)
            live = await rig.open_page(site, {"path": socket, "cookie": cookie})
            whole.append(time.monotonic() - began)
            await live.close()
    return pages[WARM_UP:], whole[WARM_UP:]


async def inbox(bench):
    """Opening the inbox with 5,000 waiting, and a conversation of 2,000 messages."""
    waiting, messages = bench.size(5000, smoke=40), bench.size(2000, smoke=40)
    for setup in SETUPS:
        with rig.MeasuredSite(bench.folder(), bench.url, setup, rig.ROOT) as site:
            site.import_catalog(rig.catalog(bench.url))
            with rig.spawn(
                "handed_off", waiting, messages, env=site.env, cwd=site.folder
            ) as seeder:
                made = json.loads(seeder.stdout.read())
            site.env.pop("REDIS_URL", "")  # Or its worker would take the other sites' tasks.
            site.start()
            last, long = f"?page={made['last_page']}", f"{made['conversation']}/"
            for name, page, socket in [
                ("The inbox", "", ""),
                ("Its last page", last, last),
                ("A long conversation", long, f"{long}?message={made['first']}"),
            ]:
                addresses = f"/admin/inbox/{page}", f"/ws/inbox/{socket}"
                times = bench.size(20, smoke=2)
                pages, whole = await open_often(site, made["cookie"], *addresses, times)
                figure(f"{name.lower()}, the page alone, {setup}", spread(pages))
                target(f"{name}, live, {setup}", 1000 * median(whole), MOST_MILLISECONDS, " ms")


PARTS = [inbox]
