"""The parts of the benchmark about chatting from another site, each against the chat's own page."""

import asyncio
import time
import uuid
from contextlib import AsyncExitStack, ExitStack

import httpx2

from tests.benchmarks.speed import rig
from tests.benchmarks.speed.report import figure, span, spread, target
from tests.benchmarks.speed.standard import ANSWER, CASES, QUESTION
from tests.benchmarks.speed.targets import SETUPS, cpu_a_turn, share_of
from tests.support import host
from tests.support.site import Api

MOST_SHARE_OF_THE_PAGE = 1.1
ORIGIN = "https://shop.example"


async def lines_until(lines, sign):
    async for line in lines:
        yield line
        if sign in line:
            return


async def cpu_a_streamed_turn(site, count):
    """As on a page, each conversation is being followed before the clock starts."""
    people = website_people(site, count)
    async with AsyncExitStack() as stack:
        client = httpx2.AsyncClient(base_url=f"{site.url}/api/conversations/", timeout=120)
        await stack.enter_async_context(client)
        followed = []
        for person in people:
            key = person["conversation"]
            headers = {"Authorization": f"Bearer {person['session']}", "Origin": ORIGIN}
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


def add_website(site):
    website = {"name": "shop", "origins": [ORIGIN], "secret": "${SHOP_SECRET}"}
    site.import_catalog({"websites": [website | {"agents": ["support"], "groups": ["customers"]}]})


def new_session(site, client):
    asked = {"website": "shop", "token": host.token_for(uuid.uuid4().hex)}
    return client.post(f"{site.url}/api/sessions", json=asked).raise_for_status().json()["token"]


def website_people(site, count):
    people = []
    with httpx2.Client(timeout=120) as client:
        for _ in range(count):
            token = new_session(site, client)
            key = Api(site, token).post("/conversations", agent="support")["id"]
            people.append({"conversation": key, "path": f"/ws/chat/{key}/", "session": token})
    return people


async def cpu_a_widget_turn(site, count):
    return await cpu_a_turn(site, CASES["new"], website_people(site, count))


async def compare_with_the_page(bench, site, name, measure):
    add_website(site)
    ours, on_page = [], []
    for size in bench.size([4, 15, 15, 15, 15, 15], smoke=[1, 2]):  # The first round warms up.
        on_page.append(await cpu_a_turn(site, CASES["new"], site.people(size)))
        ours.append(await measure(site, size))
    figure(f"the page, {site.setup}", span(on_page[1:]))
    figure(f"the {name}, {site.setup}", span(ours[1:]))
    share = share_of(ours[1:], on_page[1:])
    target(f"CPU, {name}, {site.setup}", share, MOST_SHARE_OF_THE_PAGE, " of the page's")


async def event_stream(bench):
    """CPU for the standard turn through the API and its event stream, against the page."""
    for site in bench.sites(*SETUPS, with_released=False):
        await compare_with_the_page(bench, site, "event stream", cpu_a_streamed_turn)


async def widget(bench):
    """CPU for the standard turn of a website's person in the widget, against the page."""
    for site in bench.sites(*SETUPS, with_released=False):
        await compare_with_the_page(bench, site, "widget", cpu_a_widget_turn)


async def first_sight(bench):
    """Signing a new person in at a website with 100,000 people, against one with none."""
    for setup in SETUPS:
        with ExitStack() as stack:
            client = stack.enter_context(httpx2.Client(timeout=120))
            waits = {}
            for crowd in [0, bench.size(100_000, smoke=10)]:
                site = rig.MeasuredSite(bench.folder(), bench.url, setup, rig.ROOT)
                stack.enter_context(site).import_catalog(rig.catalog(bench.url))
                add_website(site)
                with rig.spawn("crowd", crowd, env=site.env, cwd=site.folder) as seeder:
                    assert seeder.wait() == 0
                site.env.pop("REDIS_URL", "")  # Or its worker would take the other sites' tasks.
                waits[site.start()] = []
            for _ in range(3 + bench.size(60, smoke=2)):
                for site, each in waits.items():
                    began = time.monotonic()
                    new_session(site, client)
                    each.append(time.monotonic() - began)
        empty, crowded = (each[3:] for each in waits.values())
        figure(f"no people, {setup}", spread(empty))
        figure(f"100,000 people, {setup}", spread(crowded))
        target(f"First sight, {setup}", share_of(crowded, empty), 1.1, " of that with no people")


PARTS = [event_stream, widget, first_sight]
