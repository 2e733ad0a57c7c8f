import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.support.waiting import until
from tools_admin.readers import ATTACHMENTS, Unreadable, confinement, limits, process, read, reading
from tools_admin.readers.pool import Pool


@pytest.fixture
def pool(monkeypatch):
    monkeypatch.setattr(reading, "POOL", pool := Pool())
    yield pool
    pool.close()


def hello(owner=None):
    return read(b"Hello", "a.txt", ATTACHMENTS, owner=owner).text


@pytest.mark.parametrize(
    ("program", "caps", "reason"),
    [
        ("while True: pass", {"MAX_SECONDS": 0.2}, "more than 0.2 seconds"),
        (
            "import time; a = b'x' * 99_000_000; time.sleep(60)",
            {"MAX_MEMORY": 50 * limits.MB},
            "more than 50 MB of memory",
        ),
        ("import os; os.kill(os.getpid(), 9)", {}, "stopped on this one"),
        ("import os; os.read(0, 999); os.write(0, b'nonsense')", {}, "stopped on this one"),
    ],
    ids=["time", "memory", "crash", "nonsense"],
)
def test_a_reader_that_goes_wrong_is_ended_and_replaced(pool, program, caps, reason):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(process, "COMMAND", [sys.executable, "-S", "-c", program])
        for name, value in caps.items():
            patch.setattr(limits, name, value)
        with pytest.raises(Unreadable, match=reason):
            hello()

    assert not pool.idle
    assert hello() == "Hello"


def test_a_reader_is_kept_for_its_owner_alone_and_has_no_secrets(pool, monkeypatch):
    monkeypatch.setenv("AGENTSITE_SECRET_KEY", "secret")
    monkeypatch.setattr(limits, "READERS", 1)
    hello("ann")
    anns = pool.idle["ann"][0].process
    hello("ann")
    assert pool.idle["ann"][0].process is anns
    assert "AGENTSITE_SECRET_KEY" not in anns.environ()

    hello("bob")

    assert list(pool.idle) == ["bob"]
    assert anns.poll() is not None


def test_one_owner_cannot_hold_every_reader(pool, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SECONDS_WAITING", 0)
    with ExitStack() as turns:
        turns.enter_context(pool.turn("ann"))
        with pytest.raises(Unreadable) as refusal:
            turns.enter_context(pool.turn("ann"))
        assert refusal.value.is_busy

        turns.enter_context(pool.turn("bob"))
        turns.enter_context(pool.turn("eve"))
        with pytest.raises(Unreadable, match="Try again"):
            turns.enter_context(pool.turn("joe"))


def test_others_go_first_between_two_files_of_one_owner(pool, monkeypatch):
    monkeypatch.setattr(limits, "READERS", 1)
    monkeypatch.setattr(limits, "MAX_WAITING_FOR_ONE_OWNER", 2)
    order = []

    def take_turn(owner):
        with pool.turn(owner):
            order.append(owner)

    with ThreadPoolExecutor() as threads, pool.turn("ann"):
        for count, owner in enumerate(["ann", "ann", "bob"], 1):
            threads.submit(take_turn, owner)
            until(lambda count=count: len(pool.waiting) == count)
        with pytest.raises(Unreadable, match="Try again"):
            take_turn("ann")

    assert order == ["bob", "ann", "ann"]


@pytest.mark.skipif(confinement.landlock_version() < 4, reason="needs Landlock, with its TCP rules")
def test_a_reader_cannot_open_the_files_of_the_site_or_connect(tmp_path):
    (secret := tmp_path / "secret").write_text("secret")
    with socket.create_server(("127.0.0.1", 0)) as server:
        program = f"""
import socket
from tools_admin.readers.confinement import confine
confine()
for attempt in (
    lambda: open({str(secret)!r}),
    lambda: open({str(tmp_path / "new")!r}, "w"),
    lambda: socket.socket().connect({server.getsockname()!r}),
):
    try:
        attempt()
    except PermissionError:
        print("denied")
"""
        output = subprocess.check_output(
            [sys.executable, "-c", program], env=process.environment(), cwd=tmp_path, text=True
        )

    assert output.split() == ["denied"] * 3
