import asyncio
import threading

import pytest

from agentsite.server import shutdown
from chat.runtime import process
from tests.support.waiting import until


@pytest.fixture
def left(monkeypatch):
    left = threading.Event()
    monkeypatch.setattr(shutdown, "leave", left.set)
    monkeypatch.setattr(shutdown, "refusing_requests", threading.Event())
    monkeypatch.setattr(process, "stopping", threading.Event())
    return left


def test_a_request_in_flight_ends_and_a_new_one_is_refused(left):
    may_answer, statuses = threading.Event(), []

    async def slow_page(scope, receive, send):
        may_answer.wait(30)
        await send({"status": 500 if left.is_set() else 200})

    async def send(message):
        statuses.extend([message["status"]] if "status" in message else [])

    def ask():
        asyncio.run(shutdown.watching(slow_page)({"type": "http", "path": "/"}, None, send))

    threading.Thread(target=ask).start()
    until(lambda: shutdown.open_requests)
    threading.Thread(target=shutdown.drain).start()
    assert shutdown.refusing_requests.wait(30)
    ask()
    assert not left.wait(2 * shutdown.FLUSH_SECONDS)
    may_answer.set()
    assert left.wait(30)
    assert statuses == [503, 200]


def test_work_that_never_ends_does_not_hold_the_exit_up(left, settings, caplog):
    settings.AGENTSITE_DRAIN_SECONDS = 0.05
    with process.busy():
        shutdown.drain()
    assert left.is_set()
    assert "Tasks left: 1" in caplog.text
