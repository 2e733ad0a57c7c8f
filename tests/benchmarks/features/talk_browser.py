"""The page and the widget in Chromium, served by `agentsite serve` from the same database.

The browser and the server are other processes, so the CPU column says nothing of these rows.
"""

import os
import shutil
import time
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

from django.conf import settings
from playwright.sync_api import expect, sync_playwright

from tests.benchmarks.features.talk_reading import LONG
from tests.benchmarks.features.talk_turns import streamed
from tests.benchmarks.features.talk_ways import PAGES, Widget
from tests.benchmarks.features.timing import is_wanted
from tests.support.host import Host
from tests.support.pages import send, wait_for_status, wait_until_live
from tests.support.site import Site

OPENING, STREAMING = "Open a conversation in Chromium", "A long Markdown answer in Chromium"
# Far quicker than a model, but slow enough for the page to be drawn many times on the way.
CHUNKS_AT_ONCE, PAUSE_SECONDS = 50, 0.01


def visit(browser, person):
    """Return the chat's home, as a page or as a frame, in a window of its own."""
    for context in browser.chromium.contexts:
        context.close()
    page = browser.chromium.new_page()
    if isinstance(person, Widget):
        page.goto(f"{browser.host.url}/site.css")
        page.evaluate("(who) => (localStorage.who = who)", person.subject)
        page.goto(browser.host.url)
        page.locator("#launcher").click()
        chat = page.frame_locator("iframe")
    else:
        cookie = person.client.cookies[settings.SESSION_COOKIE_NAME]
        page.context.add_cookies([{"name": cookie.key, "value": cookie.value, "url": browser.url}])
        page.goto(browser.url)
        chat = page
    wait_until_live(chat)
    return chat


def open_the_latest(chat):
    chat.locator("#past a").first.dispatch_event("click")
    expect(chat.locator("[data-live=current] #items")).to_contain_text("A-")


def opening(browser, shop, way, size):
    person, _ = shop.make_past(way, 1, size)
    return partial(open_the_latest, visit(browser, person))


def paced(parts):
    for start in range(0, len(parts), CHUNKS_AT_ONCE):
        yield b"".join(parts[start : start + CHUNKS_AT_ONCE])
        time.sleep(PAUSE_SECONDS)


def streaming(browser, shop, way, size):
    (person, _), step = shop.make_past(way, 1, 10), streamed(size)
    open_the_latest(chat := visit(browser, person))
    shop.world.model.reset()
    shop.world.model.script(replace(step, parts=paced(step.parts)))

    def ask():
        send(chat, "Tell me everything")
        expect(chat.locator("#items > :last-child")).to_contain_text("That is all.")
        wait_for_status(chat, "idle")

    return ask


def measure_all(shop):
    if not any(is_wanted(f"{row} {way.name}") for row in [OPENING, STREAMING] for way in PAGES):
        return
    # Playwright keeps an event loop in this thread, which never runs during a query.
    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"
    expect.set_options(timeout=60_000)
    same = {name: os.environ.get(name) for name in ["AGENTSITE_DATA_DIR", "DATABASE_URL"]}
    site = Site(shop.world.folder, shop.world.model.url, **{k: v for k, v in same.items() if v})
    site.migrates_itself = True
    path = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    with site, Host(site.start().url) as host, sync_playwright() as playwright:
        shop.set_website(origins=[host.url])
        chromium = playwright.chromium.launch(executable_path=path)
        browser = SimpleNamespace(chromium=chromium, host=host, url=site.url)
        streaming(browser, shop, Widget, 200)()  # So that the first of each thing is not counted.
        shop.rows(OPENING, PAGES, *LONG, partial(opening, browser), runs=1)
        shop.rows(STREAMING, PAGES, "characters", 200, 5000, partial(streaming, browser), runs=1)
