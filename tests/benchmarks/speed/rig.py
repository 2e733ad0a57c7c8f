"""A real site to measure, and sockets that use it as its pages do."""

import asyncio
import json
import subprocess
import sys
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import psutil
from websockets.asyncio.client import connect

from tests.benchmarks.speed.standard import INSTRUCTIONS
from tests.support.site import Site

ROOT = Path(__file__).parents[3]
ANSWERED = "from-assistant"
GRANTS = {"grants": ["group:customers"]}
CATALOG = {
    "tools": [{"name": name, **GRANTS} for name in ["look_up", "pay"]],
    "agents": [
        {"name": "support", "instructions": INSTRUCTIONS, "tools": ["look_up", "pay"], **GRANTS}
    ],
}
VARIABLES = {
    "AGENTSITE_TOOL_MODULES": "tests.benchmarks.speed.tools",
    "AGENTSITE_MESSAGES_PER_MINUTE": "100000",
    "PYTHONPATH": str(ROOT),
}


def module(name, *arguments):
    return [sys.executable, "-m", f"tests.benchmarks.speed.{name}", *map(str, arguments)]


@contextmanager
def model_server():
    with subprocess.Popen(
        module("model"), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        yield process.stdout.readline().strip()


@contextmanager
def running(model_url, setup):
    with (
        tempfile.TemporaryDirectory() as folder,
        Site(Path(folder), model_url, setup, **VARIABLES) as site,
    ):
        site.import_catalog(CATALOG)
        yield site.start()
        assert "Traceback" not in site.all_output, site.all_output


def people(site, count, earlier=0):
    return json.loads(subprocess.check_output(module("seed", count, earlier), env=site.env))


def cpu_seconds(site):
    return sum(sum(psutil.Process(one.pid).cpu_times()[:2]) for one in site.processes)


def megabytes(site):
    return [round(psutil.Process(one.pid).memory_info().rss / 1e6) for one in site.processes]


async def open_page(site, person):
    address, headers = f"ws://127.0.0.1:{site.port}{person['path']}", {"Cookie": person["cookie"]}
    options = {"proxy": None, "ping_interval": None, "compression": None, "open_timeout": 120}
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


async def frames_until(socket, sign):
    """All that a page is sent, up to the frame that has `sign` in it."""
    while True:
        frame = await asyncio.wait_for(socket.recv(), 300)
        assert 'data-status="failed"' not in frame, frame
        assert 'data-receipt="refused"' not in frame, frame
        yield frame
        if sign in frame:
            return


async def say(socket, text):
    await socket.send(json.dumps({"text": text, "key": uuid.uuid4().hex}))


async def turn(socket, text, sign=ANSWERED):
    await say(socket, text)
    return "".join([frame async for frame in frames_until(socket, sign)])
