"""The parts of the benchmark about chatting from another site, each against the chat's own page."""

import asyncio
import uuid
from contextlib import AsyncExitStack

import httpx2

from tests.benchmarks.speed import rig
from tests.benchmarks.speed.report import figure, span, target
from tests.benchmarks.speed.standard import ANSWER, CASES, QUESTION
from tests.benchmarks.speed.targets import SETUPS, cpu_a_turn, share_of

MOST_SHARE_OF_THE_PAGE = 1.1


async def lines_until(lines, sign):
    async for line in lines:
        yield line
        if sign in line:
            return


async def cpu_a_streamed_turn(site, people):
    """As on a page, each conversation is being followed before the clock starts."""
    async with AsyncExitStack() as stack:
        client = httpx2.AsyncClient(base_url=f"{site.url}/api/conversations/", timeout=120)
        await stack.enter_async_context(client)
        followed = []
        for person in people:
            key, headers = person["conversation"], {"Authorization": f"Bearer {person['token']}"}
            opening = client.stream("GET", f"{key}/events", headers=headers)
            followed.append(
                (key, headers, (await stack.enter_async_context(opening)).aiter_lines())
            )
        await asyncio.sleep(0.15)
        began = rig.cpu_seconds(site)
        for key, headers, lines in followed:
            message = {"text": QUESTION, "key": uuid.uuid4().hex}
            (await client.post(f"{key}/messages", json=message, headers=headers)).raise_for_status()
            heard = "".join([line async for line in lines_until(lines, '"status":"idle"')])
            assert ANSWER.strip() in heard, heard
            assert "shipped" in heard, heard
        await asyncio.sleep(0.15)
        return 1000 * (rig.cpu_seconds(site) - began) / len(people)


async def event_stream(bench):
    """CPU for the standard turn through the API and its event stream, against the page."""
    for site in bench.sites(*SETUPS, with_released=False):
        streamed, on_page = [], []
        for size in bench.size([4, 15, 15, 15, 15, 15], smoke=[1, 2]):  # The first round warms up.
            on_page.append(await cpu_a_turn(site, CASES["new"], site.people(size)))
            streamed.append(await cpu_a_streamed_turn(site, site.people(size)))
        figure(f"the page, {site.setup}", span(on_page[1:]))
        figure(f"the event stream, {site.setup}", span(streamed[1:]))
        share = share_of(streamed[1:], on_page[1:])
        target(f"CPU, event stream, {site.setup}", share, MOST_SHARE_OF_THE_PAGE, " of the page's")


PARTS = [event_stream]
