"""Real sites to measure, and sockets that use them as their pages do."""

import asyncio
import json
import re
import struct
import subprocess
import sys
import tempfile
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil
from websockets.asyncio.client import connect

from tests.benchmarks.speed.standard import CASES, INSTRUCTIONS, QUESTION
from tests.support import host
from tests.support.site import SEVERAL, Site

ROOT = Path(__file__).parents[3]
RELEASED = "726f3d3"
ANSWERED = "from-assistant"
SENT_AT = re.compile(r"q(\d{5})")
RATE = 50


def catalog(service_url):
    grants = {"grants": ["group:customers"]}
    fetch_order = {
        "name": "fetch_order",
        "source": "orders",
        "description": "Looks up an order.",
        "effect": "read",
        "request": {"method": "GET", "path": "/orders/{order_id}"},
        "parameters": {
            "type": "object",
            "properties": {"order_id": {"type": "string"}},
            "required": ["order_id"],
        },
    }
    return {
        "sources": [{"name": "orders", "base_url": service_url}],
        "tools": [one | grants for one in [{"name": "look_up"}, {"name": "pay"}, fetch_order]],
        "agents": [
            {"name": name, "instructions": INSTRUCTIONS, "tools": [read, "pay"], **grants}
            for name, read in [("support", "look_up"), ("remote", "fetch_order")]
        ],
    }


def spawn(name, *arguments, **options):
    """One of this package's programs. Each ends when its input is closed."""
    command = [sys.executable, "-m", f"tests.benchmarks.speed.{name}", *map(str, arguments)]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, **options)


def ask(process, *question):
    print(json.dumps(question), file=process.stdin, flush=True)
    return json.loads(process.stdout.readline())


@contextmanager
def peer(name, url):
    with spawn("peers", name, url) as process:
        yield lambda case, turns: ask(process, case, turns)


class MeasuredSite(Site):
    """A site that runs the code in `tree`."""

    def __init__(self, folder, model_url, setup, tree):
        variables = {
            "AGENTSITE_TOOL_MODULES": "tests.benchmarks.speed.tools",
            "AGENTSITE_MESSAGES_PER_MINUTE": "100000",
            "SHOP_SECRET": host.SECRET,
            "PYTHONPATH": f"{tree}:{ROOT}",
        }
        super().__init__(folder, model_url, setup, **variables)
        self.migrates_itself = tree != ROOT
        self.setup, self.tree, self.is_released, self.seeder = setup, tree, tree != ROOT, None
        self.name = f"{'released' if self.is_released else 'this tree'}, {setup}"
        if setup == SEVERAL:
            self.env["AGENTSITE_WORKER_THREADS"] = "256"
            # The two sites must not take each other's tasks.
            self.env["REDIS_URL"] = f"{self.env['REDIS_URL'][:-1]}{int(self.is_released)}"

    def begin(self):
        self.import_catalog(catalog(self.env["OPENAI_BASE_URL"]))
        self.seeder = spawn("seed", self.tree, env=self.env, cwd=self.folder)
        self.start()
        asyncio.run(talk(self, *self.people(1), 2))  # A process's first turn loads its code.

    def people(self, count, case=CASES["new"]):
        # The turn that each then takes brings the earlier messages up to their number.
        return ask(self.seeder, count, case.agent, max(case.earlier - 2, 0))

    def __exit__(self, *error):
        if self.seeder:
            self.seeder.communicate()
        super().__exit__(*error)
        assert "Traceback" not in self.all_output or self.is_released, self.all_output


class Bench(ExitStack):
    """The model and the sites that the parts share. A site starts when it is first needed."""

    def __init__(self, is_smoke, has_all_peers):
        super().__init__()
        self.is_smoke, self.has_all_peers, self.started = is_smoke, has_all_peers, {}
        self.url = self.enter_context(spawn("model")).stdout.readline().strip()
        self.released = self.folder()
        command = ["git", "archive", RELEASED, "--", ":!tests"]
        archive = subprocess.check_output(command, cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=self.released, check=True)

    def folder(self):
        return Path(self.enter_context(tempfile.TemporaryDirectory()))

    def size(self, full, smoke):
        return smoke if self.is_smoke else full

    def sites(self, *setups, with_released=True):
        """For each set-up, this tree's site and then the released commit's."""
        trees = [ROOT, self.released] if with_released else [ROOT]
        wanted = [(setup, tree) for setup in setups for tree in trees]
        new = {
            key: self.enter_context(MeasuredSite(self.folder(), self.url, *key))
            for key in wanted
            if key not in self.started
        }
        with ThreadPoolExecutor() as pool:
            list(pool.map(MeasuredSite.begin, new.values()))
        self.started |= new
        return [self.started[key] for key in wanted]


def database_counts(site):
    """The statements and the transactions that the site's processes have made so far."""
    files = [site.data / f"{one.pid}.counts" for one in site.processes]
    each = [struct.unpack("qq", file.read_bytes()) for file in files]
    return [sum(column) for column in zip(*each, strict=True)]


def cpu_seconds(site):
    return sum(sum(psutil.Process(one.pid).cpu_times()[:2]) for one in site.processes)


def megabytes(site):
    return [round(psutil.Process(one.pid).memory_info().rss / 1e6) for one in site.processes]


async def open_page(site, person):
    address, headers = (
        f"ws://127.0.0.1:{site.port}{person['path']}",
        {"Cookie": person.get("cookie")},
    )
    options = {"proxy": None, "ping_interval": None, "compression": None, "open_timeout": 120}
    if "session" in person:  # In the widget.
        headers, options["subprotocols"] = {}, ["agentsite", person["session"]]
    socket = await connect(address, origin=site.url, additional_headers=headers, **options)
    await socket.recv()
    return socket


async def open_pages(site, everyone):
    pages = []
    for start in range(0, len(everyone), 20):
        pages += await asyncio.gather(
            *(open_page(site, one) for one in everyone[start : start + 20])
        )
    return pages


async def close(pages):
    await asyncio.gather(*(page.close() for page in pages))


async def frames_until(socket, sign):
    """All that a page is sent, up to the frame that has `sign` in it."""
    while True:
        frame = await socket.recv()
        assert 'data-status="failed"' not in frame, frame
        assert 'data-receipt="refused"' not in frame, frame
        yield frame
        if sign in frame:
            return


async def say(socket, text):
    await socket.send(json.dumps({"text": text, "key": uuid.uuid4().hex}))


async def turn(socket, text, sign=ANSWERED):
    await say(socket, text)
    async with asyncio.timeout(120):
        return "".join([frame async for frame in frames_until(socket, sign)])


async def talk(site, person, turns):
    async with await open_page(site, person) as page:
        for _ in range(turns):
            await turn(page, QUESTION)


class Heard(NamedTuple):
    began: float
    first: float  # Seconds from the message to the first token.
    ended: float
    lags: list[float]
    was_queued: bool


async def listen(page, tokens, rate=RATE, delay=0):
    """Ask for a stream of tokens, each of which says when it was sent, and time them."""
    await asyncio.sleep(delay)
    lags, began, first, was_queued = {}, time.time(), None, False
    await say(page, f"stream {tokens} {rate}")
    async with asyncio.timeout(600):
        async for frame in frames_until(page, ANSWERED):
            now = time.time()
            was_queued |= 'class="in-line"' in frame
            for stamp in set(SENT_AT.findall(frame)).difference(lags):
                lags[stamp] = (now - int(stamp) / 1000) % 100
                first = first or now - began
    answer = frame.partition(ANSWERED)[2].partition('class="tools"')[0]
    assert len(SENT_AT.findall(answer)) == tokens, frame[:2000]
    return Heard(began, first, now, list(lags.values()), was_queued)


async def stream_to_many(site, count, tokens, ramp_seconds):
    pages = await open_pages(site, site.people(count))
    heard = await asyncio.gather(
        *(listen(page, tokens, delay=ramp_seconds * n / count) for n, page in enumerate(pages))
    )
    await close(pages)
    return heard
